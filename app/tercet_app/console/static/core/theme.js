// Light or dark: the system's, unless the user has chosen the other.

const KEY = "tercet.1.theme";
const { dataset } = document.documentElement;

dataset.theme = localStorage.getItem(KEY) ?? "";

export function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  dataset.theme = dataset.theme === other ? "" : other;
  localStorage.setItem(KEY, dataset.theme);
}
