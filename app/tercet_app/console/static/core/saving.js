/** Hands bytes to the browser as a download. They lose their type, so that it never opens them as a page. */
export function save(blob, name) {
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}
