// What each button does. The page never repeats a request by itself: it only reads what the server has saved.
import { api, events, signOut } from "./api.js";
import { $, scrollDown } from "./dom.js";
import { addToDraft, clearDraft, cutDraft, entryCount, showEntries } from "./log.js";
import { approval, hideWaiting, question, showWaiting } from "./waiting.js";

const about = await (await fetch("api/about")).json();
const here = (action = "") => `/${sessionStorage.conversation}${action && `/${action}`}`;
const tell = (text) => ($("status").textContent = text);
let busy = false;

async function showConversations() {
  const { user, conversations } = await (await api("GET", "")).json();
  const id = sessionStorage.conversation;
  if (!conversations.some((each) => each.id === id)) conversations.unshift({ id, title: "New conversation" });
  $("conversations").replaceChildren(...conversations.map((each) => new Option(each.title, each.id, false, each.id === id)));
  $("sign-out").title = `Signed in as ${user}`;
}

// Show the saved conversation. If a turn is still running, perhaps from another tab, wait for its end.
async function load() {
  const read = async (start) => (await api("GET", `${here()}?start=${start}`)).json();
  let view = await read(0);
  showEntries(0, view.entries);
  if (view.running) {
    hideWaiting();
    $("stop").hidden = false;
    while ((await read(entryCount())).running) await new Promise((resolve) => setTimeout(resolve, 1000));
    view = await read(0);
    showEntries(0, view.entries);
  }
  if (!view.unfinished) clearDraft();
  showWaiting(view);
}

// Send one request, and draw its events. It returns the server's words for a turn that went wrong.
async function follow(action, body = {}, onSaved = () => {}) {
  const response = await api("POST", here(action), body);
  hideWaiting();
  clearDraft();
  $("stop").hidden = false;
  for await (const event of events(response)) {
    if (event.type === "token") addToDraft(event.text);
    if (event.type === "progress") tell(event.text);
    if (event.type === "entry") {
      if (event.place <= entryCount()) showEntries(event.place, [event]);
      if (event.kind === "user") onSaved();
      clearDraft();
    }
    if (event.type === "done" || event.type === "error") {
      cutDraft(); // a whole answer has become an entry by now
      if (event.start + event.entries?.length === entryCount()) showWaiting(event);
      else await load(); // another tab has added entries
      return event.text;
    }
  }
  throw new TypeError("The stream ended early.");
}

// One action at a time. After a failure, the page shows what the server has saved.
async function act(work) {
  if (busy) return;
  setBusy(true);
  tell("Working…");
  const words = (error) => (error instanceof TypeError ? "The connection to the desk was lost." : error.message);
  const problem = await work().catch(async (error) => {
    cutDraft();
    await load().catch(offerReload);
    return words(error);
  });
  await showConversations().catch(() => {}); // the old list will do
  setBusy(false);
  tell(problem ?? "");
  scrollDown();
  if (document.activeElement === $("text") && $("text").value) return; // the user is typing
  // A form gets the focus, not its button, so that a stray Enter approves nothing.
  ["approval", "question", "unknown", "retry", "text"].map($).find((each) => !each.hidden).focus();
}

function offerReload() {
  hideWaiting();
  $("reload").hidden = false;
}

function setBusy(yes) {
  document.body.classList.toggle("busy", (busy = yes));
  $("conversations").inert = yes;
  $("stop").hidden = true;
  if (yes) $("reload").hidden = true;
}

async function open(id = crypto.getRandomValues(new Uint32Array(2)).join("-")) {
  sessionStorage.conversation = id;
  showEntries(0, []);
  hideWaiting();
  clearDraft();
  await showConversations();
  $("sign-in").hidden = true;
  $("account").hidden = $("ask").hidden = false;
  await load();
}

function onSubmit(id, handle) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    handle();
  };
}

onSubmit("sign-in", () => {
  const token = $("token").value.trim();
  if (!/^[!-~]+$/.test(token)) return tell("This token is not valid.");
  sessionStorage.token = token;
  $("token").value = "";
  act(open);
});
onSubmit("ask", () => {
  const text = $("text").value;
  if ([...text].length > about.max_characters) return tell(`A message can have at most ${about.max_characters} characters.`);
  // The text stays in the box until the server has it.
  act(() => follow("messages", { text }, () => $("text").value === text && $("ask").reset()));
});
const readAll = (form) => form.readers.map((read) => read());
onSubmit("approval", () => act(async () => follow(`approvals/${approval.id}`, readAll(approval))));
onSubmit("question", () => act(async () => follow(`questions/${question.id}`, { answers: readAll(question) })));
$("reject").onclick = () => act(() => follow(`approvals/${approval.id}`, approval.readers.map(() => ({ type: "reject" }))));
$("decline").onclick = () => act(() => follow(`questions/${question.id}`, { answers: null }));
$("retry").onclick = $("again").onclick = () => act(() => follow("retry"));
$("give-up").onclick = $("leave").onclick = () => act(() => follow("give-up"));
$("stop").onclick = () => api("POST", here("stop")).catch(() => tell("The desk could not be stopped."));
$("reload").onclick = () => act(() => open(sessionStorage.conversation));
$("new").onclick = () => act(open);
$("delete").onclick = () => {
  if (!busy && confirm("Delete this conversation? This cannot be undone.")) act(() => api("DELETE", here()).then(() => open()));
};
$("conversations").onchange = () => act(() => open($("conversations").value)).then(() => $("conversations").focus());
$("sign-out").onclick = () => signOut();
$("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("ask").requestSubmit();
};

document.title = $("title").textContent = about.title;
$("demo").hidden = !about.demo;
if (sessionStorage.token) {
  act(() => open(sessionStorage.conversation));
} else {
  $("sign-in").hidden = false;
  $("token").focus();
  tell(sessionStorage.notice ?? "");
}
