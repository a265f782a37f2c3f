// Draws each [data-option] with ECharts. The server decides what a chart shows;
// this adds what only a browser knows: the theme's colours and the room for labels.
(() => {
  "use strict";
  const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const chartsIn = (root) => [root, ...root.querySelectorAll("[data-option]")].filter((node) => node.dataset?.option);

  const withColours = (key, value) =>
    /color$/i.test(key) && typeof value === "string" && value.startsWith("--") ? token(value) : value;

  function theme() {
    const text = { color: token("--muted") };
    const line = { lineStyle: { color: token("--line") } };
    const axis = { axisLabel: text, nameTextStyle: text, axisLine: line, axisTick: { show: false }, splitLine: line };
    return {
      textStyle: { fontFamily: token("--font"), ...text },
      legend: { textStyle: { color: token("--text"), lineHeight: 18 }, pageTextStyle: text, inactiveColor: token("--line") },
      valueAxis: axis,
      categoryAxis: { ...axis, axisLabel: { color: token("--text") } },
    };
  }

  function draw(node) {
    const option = JSON.parse(node.dataset.option, withColours);
    // HTML tooltips need inline styles, which the Content-Security-Policy forbids.
    option.tooltip = {
      renderMode: "richText",
      confine: true,
      backgroundColor: token("--surface"),
      borderColor: token("--line"),
      textStyle: { color: token("--text"), fontSize: 12 },
      formatter: (point) => point.data?.name ?? "",
    };
    for (const axis of option.yAxis) {
      if (axis.type === "category") axis.axisLabel.width = Math.min(280, node.clientWidth * 0.38);
      else axis.nameTextStyle = { align: "left" };
    }
    for (const series of option.series) series.labelLayout = { hideOverlap: true };
    if (node.dataset.height) node.style.height = `${node.dataset.height}px`;
    echarts.getInstanceByDom(node)?.dispose();
    echarts.init(node, theme()).setOption(option);
  }

  // A chart is drawn when it first has a width, and again when that changes.
  const widths = new WeakMap();
  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.clientWidth === 0 || widths.get(target) === target.clientWidth) continue;
      widths.set(target, target.clientWidth);
      requestAnimationFrame(() => target.isConnected && draw(target));
    }
  });

  document.addEventListener("htmx:load", (event) => chartsIn(event.target).forEach((node) => sizes.observe(node)));
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
    if (!target.dataset?.option) return;
    sizes.unobserve(target);
    echarts.getInstanceByDom(target)?.dispose();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chartsIn(document.body).forEach(draw));
})();
