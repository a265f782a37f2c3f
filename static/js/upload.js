// Sends a dropped or picked bundle. A folder, or several files, go as one tar
// that is assembled from references to the files, so none is loaded into memory.
(() => {
  "use strict";
  const form = document.getElementById("upload");
  if (!form) return;
  const [status, bar, error, cancel] = ["status", "progress", "error", "cancel"].map((id) => document.getElementById(`upload-${id}`));

  const BULKY = /\.(mp4|mov|mkv|webm|avi|gif|png|jpe?g|webp|wav|mp3|flac|ogg|opus|safetensors|ckpt|pt|pth|bin|gguf|onnx|npy|npz|h5)$/i;
  const LITTER = /(^|\/)(\.git|__pycache__|__MACOSX|\.DS_Store|\._[^/]*)(\/|$)/;
  const BLOCK = 512;
  const encoder = new TextEncoder();

  function header(name, size, type) {
    const block = new Uint8Array(BLOCK);
    const put = (text, at) => block.set(encoder.encode(text), at);
    const octal = (value, digits) => value.toString(8).padStart(digits, "0");
    put(name, 0);
    put(octal(0o644, 7), 100);
    put(octal(size, 11), 124);
    put(" ".repeat(8), 148);
    put(type, 156);
    put("ustar\u000000", 257);
    put(`${octal(block.reduce((sum, byte) => sum + byte), 6)}\0`, 148);
    return block;
  }

  // A pax record starts with its own length, the digits of that length included.
  function paxRecord(key, value) {
    const rest = encoder.encode(` ${key}=${value}\n`).length;
    const length = rest + String(rest + String(rest).length).length;
    return `${length} ${key}=${value}\n`;
  }

  // No times and a fixed order: the same folder gives the same bytes, and so the same report.
  function tar(entries) {
    const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);
    const parts = [...entries].sort((a, b) => (a.path < b.path ? -1 : 1)).flatMap(({ path, file }) => {
      const pax = encoder.encode(paxRecord("path", path) + paxRecord("size", file.size));
      const size = file.size < 8 ** 11 ? file.size : 0;
      return [header("pax", pax.length, "x"), pax, padding(pax.length), header("file", size, "0"), file, padding(file.size)];
    });
    return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
  }

  async function filesUnder(entry) {
    const path = entry.fullPath.slice(1);
    if (LITTER.test(path)) return [];
    if (entry.isFile) return [{ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
    const reader = entry.createReader();
    const found = [];
    for (;;) {
      const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (batch.length === 0) return found.flat();
      found.push(...(await Promise.all(batch.map(filesUnder))));
    }
  }

  function size(bytes) {
    const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
    return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
  }

  function fail(message) {
    form.classList.remove("busy");
    form.reset();
    error.textContent = message;
  }

  function post(body, fileName, remark) {
    const request = new XMLHttpRequest();
    const show = (sent) => {
      bar.value = sent / Math.max(1, body.size);
      status.textContent = `Sending ${fileName}: ${size(sent)} of ${size(body.size)}. ${remark}`;
    };
    request.open("POST", `/api/v1/reports?${new URLSearchParams({ filename: fileName })}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => show(event.loaded);
    request.onerror = () => fail(`${fileName} could not be sent: the connection broke, or a file changed meanwhile.`);
    request.onabort = () => fail("");
    request.onload = () => {
      if (request.status >= 300) return fail(`${fileName}: ${request.response?.error ?? `the server answered ${request.status}`}`);
      fail("");
      location.assign(`/r/${request.response.id}`);
    };
    cancel.onclick = () => request.abort();
    error.textContent = "";
    form.classList.add("busy");
    show(0);
    request.send(body);
  }

  function send(entries) {
    if (entries.length === 1 && !entries[0].path.includes("/")) return post(entries[0].file, entries[0].path, "");
    const wanted = entries.filter(({ path }) => !LITTER.test(path));
    const kept = wanted.filter(({ path }) => !BULKY.test(path));
    if (kept.length === 0) return fail("There is nothing to send: the folder is empty, or holds only media and weights.");
    const tops = new Set(kept.map(({ path }) => path.split("/")[0]));
    const left = wanted.length - kept.length;
    post(tar(kept), tops.size === 1 ? [...tops][0] : `${kept.length} files`, left ? `Media and weights left out: ${left}.` : "");
  }

  form.addEventListener("change", ({ target }) => {
    if (target.files?.length) send([...target.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
  });

  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.add("over");
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || form.classList.remove("over"));
  document.addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.remove("over");
    if (form.classList.contains("busy")) return;
    // The items are gone after the first await.
    const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry ? filesUnder(entry) : [{ path: file.name, file }];
    });
    try {
      send((await Promise.all(dropped)).flat());
    } catch (cause) {
      fail(`What you dropped could not be read: ${cause.message}`);
    }
  });
})();
