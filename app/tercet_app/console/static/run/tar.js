// A folder that the user chose, as the tar that `POST /files` takes.

const BLOCK = 512;
const encode = (text) => new TextEncoder().encode(text);
const padding = (size) => new Uint8Array(-size & (BLOCK - 1));

function header(type, size) {
  const block = new Uint8Array(BLOCK);
  const put = (offset, text) => block.set(encode(text), offset);
  put(0, "entry");
  put(100, "0000644");
  put(124, size.toString(8).padStart(11, "0"));
  put(148, `        ${type}`);
  put(257, "ustar  ");
  put(148, `${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return block;
}

/** Each name goes in a GNU long-name entry, so that one form serves any length. */
export function tar(files) {
  const entries = files.flatMap((file) => {
    const path = file.webkitRelativePath.split("/").slice(1);
    if (path.includes(".tercet")) return []; // it holds a signing key
    const name = encode(`${path.join("/")}\0`);
    return [header("L", name.length), name, padding(name.length), header("0", file.size), file, padding(file.size)];
  });
  return new Blob([...entries, new Uint8Array(2 * BLOCK)]);
}
