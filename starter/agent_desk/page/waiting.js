// The three things that can wait for the user: an approval, a question, and a write with an unknown outcome.
import { $, element } from "./dom.js";
import { choiceField, schemaField, valueField } from "./fields.js";

// The forms in view. Each has the id that the server gave it, and a function that reads each of its parts.
export const approval = { id: null, readers: [] };
export const question = { id: null, readers: [] };

export function hideWaiting() {
  $("approval").hidden = $("question").hidden = $("unknown").hidden = $("retry").hidden = true;
}

export function showWaiting(view) {
  fill(approval, view.approval?.id, $("calls"), () => view.approval.calls.map(callPart));
  fill(question, view.question?.id, $("parts"), () => view.question.parts.map(questionPart));
  $("unknown-calls").replaceChildren(...view.unknown.map(unknownPart));

  const several = view.approval?.calls.length > 1;
  $("approve").textContent = several ? "Send my decisions" : "Approve";
  $("reject").textContent = several ? "Reject all" : "Reject";
  $("decline").hidden = !view.question?.can_decline;
  $("leave").hidden = $("leave-hint").hidden = !view.question?.in_write;
  $("approval").hidden = !view.approval;
  $("question").hidden = !view.question;
  $("unknown").hidden = !view.unknown.length;
  $("retry").hidden = !view.unfinished || view.unknown.length > 0;
}

function fill(form, id, box, makeParts) {
  if (id && id === form.id) return; // keep what the user has typed
  const parts = id ? makeParts() : [];
  Object.assign(form, { id, readers: parts.map((part) => part.read) });
  box.replaceChildren(...parts.map((part) => part.box));
}

function callPart(call, _, calls) {
  const fields = Object.entries(call.args).map(([name, value]) => [name, valueField(name, value)]);
  const choice = calls.length > 1 && choiceField("Your decision", [["Approve", true], ["Reject", false]], true);
  const description = element("p", { className: "description" }, call.description);
  const box = element("fieldset", {}, element("legend", {}, call.name), description);
  box.append(...fields.map(([, field]) => field.box));
  // The description is of the model's values, so it goes when the user changes one.
  for (const [, field] of fields) field.box.oninput = () => description.remove();
  if (choice) box.append(choice.box);

  function read() {
    if (choice && !choice.read()) return { type: "reject" };
    const args = Object.fromEntries(fields.map(([name, field]) => [name, field.read()]));
    return JSON.stringify(args) === JSON.stringify(call.args) ? { type: "approve" } : { type: "edit", args };
  }
  return { box, read };
}

function questionPart(part) {
  const box = element("fieldset", {}, element("p", { className: "description" }, part.text));
  if (part.url) {
    const link = element("a", { href: part.url, target: "_blank", rel: "noreferrer" }, part.url);
    box.append(/^https?:\/\//i.test(part.url) ? link : part.url);
    return { box, read: () => null };
  }
  const field = schemaField("Your answer", part.schema);
  box.append(field.box);
  return { box, read: field.read };
}

function unknownPart(call) {
  return element(
    "div",
    {},
    element("p", { className: "description" }, call.description),
    element("p", { className: "values" }, `${call.name} ${JSON.stringify(call.args)}`),
    element("p", {}, call.idempotent ? "It is safe to try again: it cannot happen twice." : "If you try again, it may happen twice."),
  );
}
