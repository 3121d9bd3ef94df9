// The conversation's entries, and the answer that is still being written.
import { $, element, scrollDown } from "./dom.js";

const LABELS = {
  user: "You",
  answer: "Assistant",
  summary: "Summary of earlier messages",
  call: "Tool call",
  result: "Result",
  refusal: "Not done",
  unknown: "Not known",
};
const shown = []; // for each entry, its JSON and its box

export const entryCount = () => shown.length;

// Put these entries at `start`, and remove all later ones. An equal one stays, so a screen reader reads it once.
export function showEntries(start, entries) {
  const saved = entries.map(({ type, place, ...entry }) => ({ json: JSON.stringify(entry), entry }));
  let kept = 0;
  while (kept < saved.length && shown[start + kept]?.json === saved[kept].json) kept += 1;
  for (const { box } of shown.splice(start + kept)) box.remove();
  for (const { json, entry } of saved.slice(kept)) {
    const box = boxOf(entry);
    (shown[entry.call]?.box ?? $("log")).append(box); // a result goes inside its call
    shown.push({ json, box });
  }
  scrollDown();
}

function boxOf(entry) {
  const box = element("div", { className: `entry ${entry.kind}` });
  box.dataset.label = LABELS[entry.kind] + (entry.edited ? ", as you edited it" : "");
  if (entry.kind === "call") box.append(`${entry.name} ${JSON.stringify(entry.args)}`);
  else if (entry.html) box.append(markdown(entry.html));
  else box.append(entry.text);
  if (entry.cut) markAsCut(box);
  if ("artifact" in entry) {
    const text = typeof entry.artifact === "string" ? entry.artifact : JSON.stringify(entry.artifact, null, 2);
    box.append(element("details", {}, element("summary", {}, "Data"), element("pre", {}, text)));
  }
  return box;
}

// The server made this HTML from Markdown. It has escaped all other HTML, and allows no pictures or scripts.
function markdown(html) {
  const box = element("div", { className: "markdown", innerHTML: html });
  for (const link of box.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noreferrer", title: link.href });
  }
  return box;
}

function markAsCut(box) {
  box.classList.add("cut");
  box.dataset.label = `${LABELS.answer}: this answer was cut off`;
}

export function addToDraft(text) {
  $("draft").append(text);
  $("draft").hidden = false;
  scrollDown();
}

export function clearDraft() {
  Object.assign($("draft"), { textContent: "", hidden: true, className: "entry answer" });
  $("draft").dataset.label = LABELS.answer;
}

export const cutDraft = () => markAsCut($("draft"));
