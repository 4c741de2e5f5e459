// The theme and the search take storage for granted: if it is refused or full, they stop, and
// the phone's menu with them. So in that case they get one that lasts as long as the page.

// Give the browser's own storage, or throw.
window.lastingStorage = Object.getOwnPropertyDescriptor(window, "localStorage").get.bind(window);

try {
  localStorage.setItem("trial of storage", "x".repeat(100));
  localStorage.removeItem("trial of storage");
} catch {
  const items = new Map();
  const value = {
    getItem: (name) => items.get(name) ?? null,
    setItem: (name, text) => items.set(name, String(text)),
    removeItem: (name) => items.delete(name),
  };
  Object.defineProperty(window, "localStorage", { value });
  document.documentElement.dataset.mode ??= "auto";
}
