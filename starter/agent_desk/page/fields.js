// Form fields. Each is { box, read }: its element, and a function that returns its value.
import { element } from "./dom.js";

function parse(name, text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`The value of ${name} must be JSON, such as 12, true or ["a", "b"].`);
  }
}

// A field for a value that exists. It gives back the same value until the user changes the text.
export function valueField(name, value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const isLong = text.length > 80 || /[\r\n]/.test(text);
  const input = element(isLong ? "textarea" : "input", { name, value: text, rows: 4 });
  const first = input.value;
  const edited = () => (typeof value === "string" ? input.value : parse(name, input.value));
  return { box: element("label", {}, name, input), read: () => (input.value === first ? value : edited()) };
}

export function choiceField(name, choices, required, chosen) {
  const options = choices.map(([label, value]) => new Option(label, label, false, value === chosen));
  const select = element("select", { name, required }, new Option("Choose…", ""), ...options);
  return { box: element("label", {}, name, select), read: () => choices[select.selectedIndex - 1]?.[1] };
}

// A field for a JSON Schema. An optional field that is left empty gives undefined.
export function schemaField(name, given, required = true, root = given) {
  const schema = resolved(given, root);
  if (schema.properties) return objectField(schema, root);
  const label = given.description ?? given.title ?? name;
  const choices = choicesOf(schema);
  if (choices) return choiceField(label, choices, required, schema.default);
  const isText = (schema.type ?? "string") === "string";
  const input = element("input", { name, required });
  if (["number", "integer"].includes(schema.type)) Object.assign(input, { type: "number", step: "any" });
  if (schema.default != null) input.value = isText ? schema.default : JSON.stringify(schema.default);
  const typed = () => (isText ? input.value : input.type === "number" ? input.valueAsNumber : parse(label, input.value));
  return { box: element("label", {}, label, input), read: () => (input.value ? typed() : undefined) };
}

function objectField(schema, root) {
  const fields = Object.entries(schema.properties).map(([name, each]) => {
    const required = schema.required?.includes(name) ?? false;
    // An object inside an object is written as JSON, because a schema can contain itself.
    return [name, schemaField(name, resolved(each, root).properties ? { type: "object" } : each, required, root)];
  });
  return {
    box: element("div", {}, ...fields.map(([, field]) => field.box)),
    read: () => Object.fromEntries(fields.map(([name, field]) => [name, field.read()])),
  };
}

function resolved(schema, root) {
  const first = schema.anyOf?.find((each) => each.type !== "null") ?? schema;
  return { ...schema, ...(root.$defs?.[first.$ref?.split("/").pop()] ?? first) };
}

function choicesOf(schema) {
  if (schema.type === "boolean") return [["Yes", true], ["No", false]];
  if (schema.oneOf?.every((each) => "const" in each)) return schema.oneOf.map((each) => [each.title ?? each.const, each.const]);
  return schema.enum?.map((value) => [String(value), value]);
}
