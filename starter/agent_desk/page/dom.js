// Text from users, the model and tools goes into the page as text nodes. The one exception is in log.js.
export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function scrollDown() {
  document.querySelector("main").scrollTop = 1e9;
}
