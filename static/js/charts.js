// Draws each [data-option] with ECharts. The server decides what a chart shows;
// this adds what only a browser knows: the theme's colours and the room for labels.
const charts = (() => {
  "use strict";
  const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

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

  // ECharts' own labels give a day without its month, and the ends of the axis to the millisecond.
  const dates = {
    boundaryGap: ["3%", "3%"],
    axisLabel: { hideOverlap: true, showMinLabel: false, showMaxLabel: false, formatter: { day: "{d} {MMM}", millisecond: "{HH}:{mm}:{ss}" } },
  };

  const font = `12px ${token("--font")}`;
  const widthOf = (text) => echarts.format.getTextRect(text, font).width;

  // Frees room under the plot, and returns how much there was before.
  function raisePlot(option, pixels) {
    const grid = [option.grid].flat()[0];
    const bottom = Number(grid.bottom);
    grid.bottom = bottom + pixels;
    return bottom;
  }

  // A label that is too long even for two lines loses its middle, since names often differ only at the end.
  function onTwoLines(text, width) {
    if (widthOf(text) <= width) return text;
    const letters = [...text];
    let cut = 1;
    while (widthOf(letters.slice(0, cut + 1).join("")) <= width) cut++;
    const space = letters.lastIndexOf(" ", cut);
    if (space > cut / 2) cut = space + 1;
    let rest = letters.slice(cut).join("");
    for (let from = cut + 1; from < letters.length && widthOf(rest) > width; from++) rest = `…${letters.slice(from).join("")}`;
    return `${letters.slice(0, cut).join("").trimEnd()}\n${rest}`;
  }

  // A legend of up to three lines is shown whole, in room that the plot gives up. A longer one has pages.
  function wrapLegend(option, width) {
    const lineHeight = 28;
    const aroundText = 32; // an entry's icon and gaps
    let lines = 1;
    let used = 0;
    for (const name of new Set(option.series.map((series) => series.name).filter(Boolean))) {
      const needed = widthOf(option.legend.formatter(name)) + aroundText;
      if (used + needed > width) {
        lines++;
        used = 0;
      }
      used += needed;
    }
    if (lines === 1 || lines > 3) return;
    option.legend.type = "plain";
    raisePlot(option, (lines - 1) * lineHeight);
  }

  // isRefresh keeps an open tooltip. Without it, the chart starts afresh.
  function draw(node, isRefresh) {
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
    const labelRoom = Math.min(280, node.clientWidth * 0.38);
    for (const axis of option.yAxis) {
      if (axis.type === "category") Object.assign(axis.axisLabel, { lineHeight: 12, formatter: (name) => onTwoLines(name, labelRoom) });
      else axis.nameTextStyle = { align: "left" };
    }
    for (const axis of option.xAxis) {
      if (axis.type !== "time") continue;
      axis.splitNumber = Math.max(2, Math.floor(node.clientWidth / 160));
      if (!option.zoom) Object.assign(axis, dates);
    }
    for (const series of option.series) series.labelLayout = { hideOverlap: true };
    let chart = echarts.getInstanceByDom(node);
    if (option.legend) {
      option.legend.selected = chart?.getOption().legend?.[0]?.selected ?? {};
      option.legend.formatter = (name) => echarts.format.truncateText(name, 200, font, "…");
      if (option.legend.show) wrapLegend(option, node.clientWidth);
    }
    if (option.zoom) asCurves(option);
    if (!isRefresh) chart?.dispose();
    if (!isRefresh || !chart) {
      chart = echarts.init(node, theme());
      chart.on("click", ({ data }) => data?.href && location.assign(data.href));
      if (option.zoom) shareZoom(chart, option.zoom);
    } else if (chart.getHeight() !== node.clientHeight) {
      chart.resize();
    }
    chart.setOption(option, { replaceMerge: ["series"] });
  }

  // Charts over steps zoom together, as do those over time. The range is in the URL, as ?steps=100,200,
  // in the axis's own units, so it holds still while a run grows. An end that is left out follows the data.
  const sliderRoom = 30;
  const zooms = new URLSearchParams([...new URLSearchParams(location.search)].filter(([name]) => name === "steps" || name === "time"));
  const zoomed = new Map();
  let writing;

  function rangeOf(group) {
    const [from, to] = (zooms.get(group) ?? "").split(",").map(parseFloat);
    return { ...(isFinite(from) ? { startValue: from } : { start: 0 }), ...(isFinite(to) ? { endValue: to } : { end: 100 }) };
  }

  function asCurves(option) {
    const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
    const place = (x) => (option.zoom === "time" ? `${new Date(x).toISOString().slice(0, 19).replace("T", " ")} UTC` : `step ${x}`);
    option.useUTC = true;
    option.tooltip.trigger = "axis";
    option.tooltip.formatter = (points) =>
      [place(points[0].value[0]), ...points.filter((p) => p.value[1] !== null).map((p) => `${p.seriesName}  ${compact.format(p.value[1])}`)].join("\n");
    const bottom = raisePlot(option, sliderRoom);
    option.dataZoom = {
      type: "slider", bottom: bottom - 22, height: 16, left: 12, right: 22, showDataShadow: false, showDetail: false, brushSelect: false,
      borderColor: token("--line"), fillerColor: token("--line"), handleStyle: { color: token("--surface"), borderColor: token("--muted") },
      ...rangeOf(option.zoom),
    };
  }

  function shareZoom(chart, group) {
    zoomed.set(chart, group);
    chart.on("datazoom", () => {
      const { start, end, startValue, endValue } = chart.getOption().dataZoom[0];
      const range = `${start > 0 ? Math.round(startValue) : ""},${end < 100 ? Math.round(endValue) : ""}`;
      if (range === ",") zooms.delete(group);
      else zooms.set(group, range);
      for (const [other, otherGroup] of zoomed) {
        if (other.isDisposed()) zoomed.delete(other);
        else if (other !== chart && otherGroup === group) other.dispatchAction({ type: "dataZoom", ...rangeOf(group) }, { silent: true });
      }
      clearTimeout(writing);
      writing = setTimeout(() => history.replaceState(history.state, "", `${location.pathname}${zooms.size ? "?" : ""}${zooms}${location.hash}`), 200);
    });
  }

  // What each chart on the page was last drawn from: { width, option }.
  const drawn = new Map();

  function drawIfChanged(node, isUnasked) {
    const last = drawn.get(node);
    const now = { width: node.clientWidth, option: node.dataset.option };
    if (!last || !window.echarts || now.width === 0 || (now.width === last.width && now.option === last.option)) return;
    drawn.set(node, now);
    draw(node, isUnasked && now.width === last.width);
  }

  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) requestAnimationFrame(() => drawIfChanged(target, false));
  });

  // A chart takes its room at once, or the page would jump under the pointer when it is drawn.
  function follow(isUnasked) {
    for (const node of drawn.keys()) {
      if (node.isConnected) continue;
      drawn.delete(node);
      sizes.unobserve(node);
      window.echarts?.getInstanceByDom(node)?.dispose();
    }
    for (const node of document.querySelectorAll(".chart")) {
      node.style.height = `${node.dataset.height}px`;
      if (!drawn.has(node)) drawn.set(node, {});
      sizes.observe(node);
      requestAnimationFrame(() => drawIfChanged(node, isUnasked));
    }
  }

  follow(false);
  document.addEventListener("DOMContentLoaded", () => follow(false)); // ECharts has loaded by then
  document.addEventListener("page:updated", ({ detail }) => follow(detail.isUnasked));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const node of drawn.keys()) drawn.set(node, {});
    follow(false);
  });

  return { zooms };
})();
