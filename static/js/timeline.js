// Draws a trace's timeline on a canvas, and turns gestures into a new window in the URL.
// The server sends a picture of the window. Until the next one comes, the last is drawn stretched to fit.
(() => {
  "use strict";
  const shortestWindow = 100; // nanoseconds, like all times here
  const restMs = 180; // after a gesture, before its window is asked for
  const heights = { axis: 22, heading: 24, lane: 18, summary: 44, between: 2 };
  const widestUnnamed = 34; // pixels
  const node = document.getElementById("trace-timeline");
  if (!node) return;
  const canvas = node.querySelector("canvas");
  const readout = node.querySelector("output");
  const pen = canvas.getContext("2d");

  let source; // the text that picture was parsed from
  let picture;
  let view; // { from, to }: the window that is drawn
  let rows = []; // { lane, top, height }, in CSS pixels
  let gutter = 0;
  let selection = null; // { from, to } in CSS pixels, while the pointer is down
  let asking = null;

  const token = (name) => getComputedStyle(node).getPropertyValue(`--${name}`).trim();
  const width = () => canvas.clientWidth - gutter;
  const xOf = (time) => gutter + ((time - view.from) / (view.to - view.from)) * width();
  const timeAt = (x) => view.from + ((x - gutter) / width()) * (view.to - view.from);
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

  const unitFor = (time) => [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => time >= size) ?? [1, "ns"];

  function duration(time) {
    const [size, unit] = unitFor(time);
    return `${Number((time / size).toPrecision(3))} ${unit}`;
  }

  function layOut() {
    gutter = canvas.clientWidth < 600 ? 64 : 92;
    let top = heights.axis;
    rows = picture.lanes.map((lane) => {
      if (lane.heading) top += heights.heading;
      const row = { lane, top, height: lane.isSummary ? heights.summary : heights.lane };
      top += row.height + heights.between;
      return row;
    });
    canvas.style.height = `${top}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(top * devicePixelRatio);
  }

  // The share of each of so many pixel columns that a layer covers.
  function coverage(layer, count) {
    const covered = new Float64Array(count);
    const perPixel = (view.to - view.from) / count;
    function add(start, end, share) {
      const from = Math.max(0, (start - view.from) / perPixel);
      const to = Math.min(count, (end - view.from) / perPixel);
      for (let x = Math.floor(from); x < to; x++) covered[x] += share * (Math.min(to, x + 1) - Math.max(from, x));
    }
    const column = (picture.to - picture.from) / (layer.shares?.length ?? 1);
    layer.shares?.forEach((share, at) => share && add(picture.from + at * column, picture.from + (at + 1) * column, share / 1000));
    for (const [start, end] of layer.blocks ?? []) add(start, end, 1);
    return covered;
  }

  // Fills each pixel column as high as it is covered, so that areas are true at any zoom.
  // What rounding takes from one column goes to the next, or many slivers would vanish or swell.
  function paint({ lane, top, height }) {
    const left = Math.round(gutter * devicePixelRatio);
    const count = canvas.width - left;
    const pixels = Math.round(height * devicePixelRatio);
    const bottom = Math.round(top * devicePixelRatio) + pixels;
    pen.fillStyle = token("sunken");
    pen.fillRect(left, bottom - pixels, count, pixels);
    if (lane.isSummary) {
      const [from, to] = [picture.from, picture.to].map((time) => clamp(Math.round(xOf(time) * devicePixelRatio), left, canvas.width));
      pen.fillStyle = token("host");
      pen.fillRect(from, bottom - pixels, to - from, pixels);
    }
    const filled = new Int32Array(count);
    for (const layer of lane.layers) {
      pen.fillStyle = token(layer.colour);
      let owed = 0;
      coverage(layer, count).forEach((share, x) => {
        if (share === 0) return;
        owed += Math.min(1, share) * pixels;
        const high = clamp(Math.round(owed), 0, pixels - filled[x]);
        owed = Math.min(owed - high, 2);
        filled[x] += high;
        if (high) pen.fillRect(left + x, bottom - filled[x], 1, high);
      });
    }
  }

  function write(text, x, y, room) {
    let shown = text.slice(0, Math.ceil(room / 3));
    while (shown.length > 1 && pen.measureText(shown === text ? shown : `${shown}…`).width > room) shown = shown.slice(0, Math.floor(shown.length * 0.9));
    pen.fillText(shown === text ? shown : `${shown}…`, x, y);
  }

  function label({ lane, top, height }) {
    const middle = top + height / 2 + 0.5;
    if (lane.heading) {
      pen.fillStyle = token("text");
      pen.font = `600 12px ${token("font")}`;
      pen.fillText(lane.heading, 0, top - heights.heading / 2 + 2);
    }
    pen.font = `11px ${token("font")}`;
    pen.fillStyle = token("muted");
    write(lane.title, 0, middle, gutter - 4);
    for (const layer of lane.layers) {
      const [ink, edge] = [token(`on-${layer.colour}`) || token("text"), token("surface")];
      for (const [start, end, name] of layer.blocks ?? []) {
        const from = Math.max(gutter, xOf(start));
        const room = Math.min(canvas.clientWidth, xOf(end)) - from;
        pen.fillStyle = edge;
        // A narrow block gets only a notch, since a whole line would take much of its area.
        if (room > 5 && from > gutter) pen.fillRect(Math.round(from), top, 1, room > widestUnnamed ? height : 3);
        pen.fillStyle = ink;
        if (room > widestUnnamed) write(picture.texts[name].replace(/^aten::/, ""), from + 4, middle, room - 7);
      }
    }
  }

  function drawAxis() {
    const [size, unit] = unitFor(view.to);
    const rough = (view.to - view.from) / Math.max(2, width() / 110);
    const magnitude = 10 ** Math.floor(Math.log10(rough));
    const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= rough);
    const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    pen.font = `11px ${token("font")}`;
    for (let tick = Math.ceil(view.from / step); tick * step < view.to; tick++) {
      const x = Math.round(xOf(tick * step));
      const text = `${((tick * step) / size).toFixed(decimals)} ${unit}`;
      pen.fillStyle = token("muted");
      pen.fillRect(x, heights.axis - 4, 1, heights.heading / 2);
      if (x + 3 + pen.measureText(text).width < canvas.clientWidth) pen.fillText(text, x + 3, heights.axis - 4);
    }
    // Above it, a bar shows where in the whole trace the window is.
    pen.fillStyle = token("line");
    pen.fillRect(gutter, 2, width(), 4);
    pen.fillStyle = token("link");
    const length = Math.max(3, ((view.to - view.from) / picture.length) * width());
    pen.fillRect(gutter + Math.min(width() - length, (view.from / picture.length) * width()), 2, length, 4);
  }

  function draw() {
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    if (picture.length === 0) return;
    rows.forEach(paint);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    rows.forEach(label);
    drawAxis();
    if (selection) {
      pen.globalAlpha = 0.25;
      pen.fillStyle = token("link");
      pen.fillRect(selection.from, heights.axis, selection.to - selection.from, canvas.clientHeight);
      pen.globalAlpha = 1;
    }
  }

  let frame;
  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  // A gesture that is under way keeps its window. Otherwise the canvas shows what the figures do.
  function follow() {
    if (node.dataset.picture !== source) {
      source = node.dataset.picture;
      picture = JSON.parse(source);
    }
    if (!asking) view = { from: picture.from, to: picture.to };
    if (canvas.clientWidth === 0) return;
    layOut();
    draw();
  }

  function show(from, to) {
    if (!picture.canZoom) return;
    const length = Math.round(clamp(to - from, Math.min(shortestWindow, picture.length), picture.length));
    const start = Math.round(clamp((from + to - length) / 2, 0, picture.length - length));
    view = { from: start, to: start + length };
    redraw();
    clearTimeout(asking);
    const mine = setTimeout(async () => {
      const isWhole = length === picture.length;
      await update.set({ from: isWhole ? "" : String(view.from / 1000), to: isWhole ? "" : String(view.to / 1000), step: "" });
      if (asking !== mine) return;
      asking = null;
      follow();
    }, restMs);
    asking = mine;
  }

  function zoom(factor, about = (view.from + view.to) / 2) {
    const limited = Math.max(factor, shortestWindow / (view.to - view.from));
    show(about - (about - view.from) * limited, about + (view.to - about) * limited);
  }

  function pan(share) {
    const shift = share * (view.to - view.from);
    show(view.from + shift, view.to + shift);
  }

  function pointAt(event) {
    const box = canvas.getBoundingClientRect();
    return { x: clamp(event.clientX - box.left, gutter, box.width), y: event.clientY - box.top };
  }

  function blockAt({ x, y }) {
    const row = rows.find(({ top, height }) => y >= top && y < top + height);
    const time = timeAt(x);
    return row?.lane.layers.flatMap((layer) => layer.blocks ?? []).findLast(([start, end]) => start <= time && time < end);
  }

  function describe(point) {
    const block = blockAt(point);
    canvas.style.cursor = block && picture.canZoom ? "zoom-in" : "";
    readout.textContent = block ? [duration(block[1] - block[0]), picture.texts[block[2]], picture.texts[block[3]]].filter(Boolean).join(" · ") : "";
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !picture.canZoom) return;
    const { x } = pointAt(event);
    selection = { from: x, to: x };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!selection) return describe(pointAt(event));
    selection.to = pointAt(event).x;
    readout.textContent = duration(Math.abs(timeAt(selection.to) - timeAt(selection.from)));
    redraw();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!selection) return;
    const [from, to] = [selection.from, selection.to].sort((a, b) => a - b);
    const block = blockAt(pointAt(event));
    selection = null;
    describe(pointAt(event));
    redraw();
    if (to - from > 4) show(timeAt(from), timeAt(to));
    else if (block) show(block[0] - (block[1] - block[0]) / 4, block[1] + (block[1] - block[0]) / 4);
  });
  canvas.addEventListener("pointercancel", () => {
    selection = null;
    redraw();
  });

  // A plain turn of the wheel scrolls the page. A pinch arrives as a turn with Ctrl.
  canvas.addEventListener("wheel", (event) => {
    const isZoom = event.ctrlKey || event.metaKey;
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (!picture.canZoom || !(isZoom || sideways)) return;
    event.preventDefault();
    if (isZoom) zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), timeAt(pointAt(event).x));
    else pan(sideways / width());
  }, { passive: false });

  const keys = new Map([
    [["w", "+", "="], () => zoom(0.5)],
    [["s", "-"], () => zoom(2)],
    [["a", "ArrowLeft"], () => pan(-0.25)],
    [["d", "ArrowRight"], () => pan(0.25)],
    [["0"], () => show(0, picture.length)],
  ].flatMap(([names, action]) => names.map((name) => [name, action])));
  canvas.addEventListener("keydown", (event) => {
    if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys.get(event.key)();
  });

  follow();
  new ResizeObserver(() => requestAnimationFrame(follow)).observe(node);
  document.addEventListener("page:updated", follow);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", follow);
})();
