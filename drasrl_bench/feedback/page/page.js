const $ = (id) => document.getElementById(id);
const plots = new Map();
const views = new Map();
let state = null;
let current = null;
let saving = false;
let sent = 0;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// All episodes are plotted on the same axes, so that they can be compared.
function redrawPlots() {
  const all = [...plots.values()];
  const longest = Math.max(1, ...all.map((lines) => lines[0].steps.at(-1)));
  const ranges = (all[0] ?? []).map((_, at) => {
    const ends = all.flatMap((lines) => [Math.min(...lines[at].values), Math.max(...lines[at].values)]);
    return [Math.min(...ends), Math.max(...ends)];
  });
  for (const view of document.querySelectorAll(".plots")) {
    view.replaceChildren(
      ...(plots.get(view.dataset.file) ?? []).map(({ name, steps, values }, at) => {
        const [low, high] = ranges[at];
        const points = steps.map((step, i) => `${(100 * step) / longest},${97 - (94 * (values[i] - low)) / (high - low || 1)}`);
        const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": name };
        return element("div", {}, `${name}: ${+low.toPrecision(2)} to ${+high.toPrecision(2)}`, drawing("svg", frame, drawing("polyline", { points: points.join(" ") })));
      }),
    );
  }
}

function viewOf({ file }) {
  if (file.endsWith(".mp4")) {
    const video = element("video", { src: `media/${file}`, autoplay: true, loop: true, muted: true, playsInline: true });
    // The controls would cover the picture.
    video.onpointerenter = video.onpointerleave = (event) => (video.controls = event.type === "pointerenter");
    return video;
  }
  const view = element("div", { className: "plots" });
  view.dataset.file = file;
  fetch(`media/${file}`)
    .then((response) => response.json())
    .then((lines) => (plots.set(file, lines), redrawPlots()), () => {});
  return view;
}

// A place is filled again only when its content changes, so that videos play on and focus stays.
function fill(id, key, make) {
  if (views.get(id) === JSON.stringify(key)) return;
  views.set(id, JSON.stringify(key));
  $(id).replaceChildren(...make());
}

function showAnchors() {
  const scored = state.episodes.filter((one) => one.score !== null && one.number !== current).sort((a, b) => b.score - a.score);
  const typed = $("score").valueAsNumber;
  const above = Number.isNaN(typed) ? scored[scored.length >> 1] : scored.findLast((one) => one.score >= typed);
  const below = Number.isNaN(typed) ? scored.at(-1) : scored.find((one) => one.score < typed);
  const anchors = [...new Set([scored[0], above, below])].filter(Boolean);
  $("beside").hidden = current === null || !anchors.length;
  fill("anchors", anchors, () =>
    anchors.map((one) => element("figure", {}, element("figcaption", {}, element("strong", {}, String(one.score)), ` · episode ${one.number + 1}`), viewOf(one))),
  );
}

function show(number) {
  const episode = state.finished ? undefined : state.episodes.find((one) => one.number === number);
  const moved = current !== (episode?.number ?? null);
  current = episode?.number ?? null;
  const answered = state.episodes.filter((one) => !one.open).length;
  const waiting = state.episodes.length - answered;
  const done = state.finished || answered >= state.total;
  $("job").textContent = state.job;
  Object.assign($("progress"), { max: state.total, value: answered });
  $("left").textContent = done ? "None left" : `${state.total - answered} left, ${waiting} in this round`;
  $("finish").hidden = done;
  $("question").hidden = !episode;
  $("status").textContent = done
    ? "That was all. Your answers are saved, and training goes on by itself. You may close this page."
    : waiting
      ? ""
      : "Training on your answers. The next episodes will appear here.";
  fill("shown", episode?.file ?? null, () => (episode ? [viewOf(episode)] : []));
  if (episode && moved) {
    $("title").textContent = `Episode ${episode.number + 1}`;
    $("score").value = episode.score ?? "";
    $("score").focus({ preventScroll: true });
    $("score").select();
  }
  fill("all", [state.episodes, current, state.finished], () =>
    state.episodes.map((one) =>
      element("button", { type: "button", disabled: state.finished, ariaCurrent: String(one.number === current), onclick: () => show(one.number) },
        `${one.number + 1}: ${one.open ? "open" : (one.score ?? "skipped")}`),
    ),
  );
  showAnchors();
}

const firstOpen = () => state.episodes.find((one) => one.open)?.number;

async function call(path, body) {
  const saves = body !== undefined;
  const turn = ++sent;
  try {
    const options = saves ? { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : {};
    const response = await fetch(path, options);
    const answer = await response.json();
    if (turn !== sent) return;
    $("problem").textContent = response.ok ? "" : `${saves ? "That was not saved. " : ""}${answer.problem}`;
    if (!response.ok) return;
    state = answer;
    show(saves ? firstOpen() : (current ?? firstOpen()));
  } catch {
    if (!saves && (state?.finished || state?.episodes.filter((one) => !one.open).length >= state?.total)) return;
    $("problem").textContent =
      `${saves ? "That was not saved. " : ""}The run has stopped, and your earlier answers are kept. ` +
      "Give the same command again, and open the address that it prints.";
  }
}

async function save(path, body) {
  if (saving) return;
  saving = true;
  await call(path, body);
  saving = false;
}

function move(by) {
  const numbers = state.episodes.map((one) => one.number);
  show(numbers[(current === null ? numbers.length : numbers.indexOf(current)) + by] ?? current);
}

$("question").onsubmit = (event) => {
  event.preventDefault();
  save(`answer/${current}`, $("score").valueAsNumber);
};
$("skip").onclick = () => current !== null && save(`answer/${current}`, null);
$("finish").onclick = () => confirm("Ask no more? Training goes on with the answers so far.") && save("finish", null);
$("score").oninput = showAnchors;
document.onkeydown = (event) => {
  const action = { s: $("skip").onclick, p: () => move(-1), n: () => move(1) }[event.key.toLowerCase()];
  if (!action || !state || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  event.preventDefault();
  action();
};

call("state");
setInterval(() => saving || call("state"), 1000);
