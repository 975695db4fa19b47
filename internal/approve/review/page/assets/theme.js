// Light or dark. The page follows the system until the person chooses.

const root = document.documentElement;

export function restoreTheme() {
  const theme = localStorage.getItem("theme");
  if (theme) root.dataset.theme = theme;
}

export function switchTheme() {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = root.dataset.theme ?? systemTheme;
  root.dataset.theme = theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}
