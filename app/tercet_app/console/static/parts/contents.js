// A stored file's content: an image as its pixels, and the rest as text.
import { problem } from "../core/api.js";
import { h } from "../core/dom.js";
import { value } from "./values.js";

const LARGEST = 16 * 2 ** 20;

export const isImage = (name) => /\.(png|jpe?g|gif|webp|avif|bmp|svg)$/i.test(name);
export const isFolder = (response) => response.headers.get("Content-Type") === "application/x-tar";

export async function contentOf(response, name) {
  const unfit = (why) => h("p.quiet", `${why} Download it instead.`);
  if (isFolder(response) || response.headers.get("Content-Length") > LARGEST) {
    response.body.cancel();
    return unfit(isFolder(response) ? "This is a folder." : "This is too large to show.");
  }
  const blob = await response.blob();
  if (isImage(name)) return picture(blob, name);
  const text = await blob.text();
  return text.includes("\0") ? unfit("This isn't text.") : value(text, name);
}

/** Only its pixels reach the page, so an SVG can't be opened as a document and run. */
async function picture(blob, name) {
  const [reader, image, isDrawing] = [new FileReader(), new Image(), /\.svg$/i.test(name)];
  reader.readAsDataURL(new Blob([blob], { type: isDrawing ? "image/svg+xml" : "image/png" }));
  await new Promise((done) => (reader.onloadend = done));
  image.src = reader.result;
  await image.decode().catch(() => {
    throw problem("BAD_OUTPUT", "This file isn't the image that its name says", "Download it instead.");
  });
  // At twice the size that it is shown in, since a browser shrinks a canvas any further only coarsely.
  function mounted(canvas) {
    const scale = Math.min(2 * (canvas.clientWidth / image.width || 1), 2400 / Math.max(image.width, image.height));
    [canvas.width, canvas.height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
    Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(image, 0, 0, canvas.width, canvas.height);
  }
  return h("canvas", { role: "img", "aria-label": name, style: { width: `${image.width}px` }, mounted });
}
