// Packs [{ path, file }] as one tar. It is assembled from references to the files, so none is loaded into memory.
const tar = (() => {
  "use strict";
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
  return (entries) => {
    const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);
    const parts = [...entries].sort((a, b) => (a.path < b.path ? -1 : 1)).flatMap(({ path, file }) => {
      const pax = encoder.encode(paxRecord("path", path) + paxRecord("size", file.size));
      const size = file.size < 8 ** 11 ? file.size : 0;
      return [header("pax", pax.length, "x"), pax, padding(pax.length), header("file", size, "0"), file, padding(file.size)];
    });
    return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
  };
})();
