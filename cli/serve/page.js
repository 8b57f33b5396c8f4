// Whatever comes from the user or the server is added as a text node, and never parsed as HTML.

const byId = (id) => document.getElementById(id);

let token = ""; // kept in this tab's memory alone
let model;
let running = new AbortController();

// ---- The server ----

async function call(path, signal, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const post = body && {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, { headers, signal, ...post });
  if (response.status === 401) {
    byId("unlock").hidden = false;
    throw new Error(token ? "That is not this server’s token." : "");
  }
  if (!response.ok) {
    const reply = await response.json().catch(() => ({ error: response.statusText }));
    throw new Error(`The server answered ${response.status}: ${reply.error}.`);
  }
  return response.json();
}

async function ask(task, text, signal, more) {
  return (await call(`v1/${task}`, signal, { texts: [text], ...more })).results[0];
}

// A new job ends the one before, and the server then drops that one's request.
async function run(activity, job) {
  running.abort();
  const { signal } = (running = new AbortController());
  setStatus(activity);
  try {
    setStatus((await job(signal)) ?? "");
  } catch (error) {
    if (signal.aborted) return;
    setStatus(error instanceof TypeError ? "The server cannot be reached." : error.message, true);
  }
}

// ---- Showing texts ----

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  for (const child of children) made.append(child);
  return made;
}

function setStatus(message, failed = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("failed", failed);
}

// Characters that are invisible, or that reorder a line, appear as their numbers.
function visible(text) {
  const hidden = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;
  const number = (c) => `U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const parts = document.createDocumentFragment();
  text.split(hidden).forEach((part, i) => parts.append(i % 2 ? element("code", "", number(part)) : part));
  return parts;
}

const quoted = (text, className = "") => element("bdi", className, visible(text));
const encode = (text) => new TextEncoder().encode(text);
const decode = (bytes) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);

// `marks` maps a class to its spans, which count bytes. Spans of different classes may overlap.
function showMarked(target, text, marks) {
  const bytes = encode(text);
  const ends = Object.values(marks).flat().flatMap((span) => [span.start, span.end]);
  const cuts = [...new Set([0, ...ends, bytes.length])].sort((a, b) => a - b);
  cuts.slice(1).forEach((end, i) => {
    const covers = (span) => span.start <= cuts[i] && end <= span.end;
    const classes = Object.keys(marks).filter((name) => marks[name].some(covers));
    target.append(element("span", classes.join(" "), visible(decode(bytes.subarray(cuts[i], end)))));
  });
}

// Edits give their places in the original. These are their places in the perturbed text.
function replacedSpans(edits) {
  let shift = 0;
  return edits.map(({ start, end, replacement }) => {
    const span = { start: start + shift, end: start + shift + encode(replacement).length };
    shift = span.end - end;
    return span;
  });
}

// ---- Cards ----

const listed = (items) => items.flatMap((item, i) => (i ? [", ", ...item] : item));
const counted = (n, one, many) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

// A label is an output, or else the denial of the output that label 1 names.
function confidence({ label, label_name, probabilities }) {
  if (!model.sigmoid) return probabilities[label];
  const of = (name) => probabilities[model.output_names.indexOf(name)];
  return of(label_name) ?? 1 - of(model.label_names[1]);
}

function verdictFacts(verdict, suspects) {
  const limit = model.threshold === null
    ? "; this server has no threshold"
    : `; below ${model.threshold.toFixed(3)} is adversarial`;
  const words = listed(suspects.map((s) => [quoted(s.word, "suspect")]));
  return [
    ["Score", [element("b", "", verdict.score.toFixed(3)), limit]],
    suspects.length > 0 && ["Suspects", words],
    verdict.adversarial && ["Repaired to", [quoted(model.label_names[verdict.repaired_label])]],
    verdict.unchecked_words > 0 && ["Unchecked", [counted(verdict.unchecked_words, "word", "words")]],
  ];
}

function attackFacts({ edits, num_queries }) {
  const changes = edits.map((e) => [quoted(e.word), " → ", quoted(e.replacement, "changed")]);
  return [["Changes", [...listed(changes), `, in ${counted(num_queries, "query", "queries")}`]]];
}

async function addCard(title, text, signal, attack) {
  const [prediction, verdict] = await Promise.all([
    ask("predict", text, signal),
    model.detector && ask("detect", text, signal),
  ]);
  const card = byId("card").content.cloneNode(true);
  card.querySelector("h2").textContent = title;
  if (verdict) {
    const word = { true: "adversarial", false: "clean", null: "undecided" }[verdict.adversarial];
    Object.assign(card.querySelector(".verdict"), { textContent: word, className: `verdict ${word}` });
  }
  const suspects = verdict && verdict.adversarial !== false ? verdict.suspects : [];
  const changed = replacedSpans(attack?.edits ?? []);
  showMarked(card.querySelector(".text"), text, { suspect: suspects, changed });

  const label = element("b", "", quoted(prediction.label_name));
  const facts = [
    ["Label", [label, `, ${(100 * confidence(prediction)).toFixed(1)}%`]],
    prediction.truncated && ["Truncated", ["the model read only part of this text"]],
    ...(attack ? attackFacts(attack) : []),
    ...(verdict ? verdictFacts(verdict, suspects) : []),
  ];
  for (const [name, parts] of facts.filter(Boolean))
    card.querySelector("dl").append(element("dt", "", name), element("dd", "", ...parts));
  byId("cards").append(card);
  return verdict;
}

// ---- Jobs ----

const FAILURES = {
  budget_exhausted: "The attack ran out of queries, and the label held.",
  time_exhausted: "The attack ran out of time, and the label held.",
  no_words: "There are no words to attack.",
};
const OUTCOMES = {
  true: "The attack fooled the model, and the guard caught it.",
  false: "The attack fooled the model, and got past the guard.",
};

async function check(text, signal) {
  byId("cards").replaceChildren();
  await addCard("Your text", text, signal);
}

async function attack(text, signal) {
  await check(text, signal);
  const result = await ask("attack", text, signal, { recipe: byId("recipe").value });
  if (result.status !== "successful")
    return FAILURES[result.status] ?? "The attack found no change that fools the model.";
  const verdict = await addCard("After the attack", result.perturbed_text, signal, result);
  return OUTCOMES[verdict?.adversarial] ?? "The attack fooled the model.";
}

async function connect(signal) {
  model = await call("v1/model", signal);
  byId("recipe").replaceChildren(...model.recipes.map((name) => new Option(name)));
  byId("attacks").hidden = model.recipes.length === 0;
  const guard = model.detector ? `, guarded by the ${model.detector} detector` : "";
  byId("about").replaceChildren(quoted(model.name), guard);
  byId("unlock").hidden = true;
  byId("ask").hidden = false;
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value;
  run("Connecting…", connect);
});

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = byId("text").value;
  const [activity, job] = event.submitter === byId("attack") ? ["Attacking…", attack] : ["Checking…", check];
  run(activity, (signal) => job(text, signal));
});

run("Connecting…", connect);
