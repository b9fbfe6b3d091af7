const $ = (id) => document.getElementById(id);
const plots = new Map();
const views = new Map();
let state = null;
let current = null;
// The episode as it stood when it was shown, so that the server can tell a change from another tab.
let seen = null;
// By episode: texts that could not be saved, and why; and answers that are on their way.
const drafts = new Map();
const unsaved = new Map();
const sending = new Map();
let queue = Promise.resolve();
let saves = 0;
let pressedAt = -Infinity;
let paused = false;
const DOUBLE_CLICK_MS = 600;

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
    const video = element("video", { src: `media/${file}`, autoplay: !paused, loop: true, muted: true, playsInline: true });
    // The controls would cover the picture.
    video.onpointerenter = video.onpointerleave = (event) => (video.controls = event.type === "pointerenter" && event.pointerType === "mouse");
    video.onclick = () => video.controls || (video.paused ? video.play() : video.pause());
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

// A decimal comma is read, but 1,200 could as well be twelve hundred.
function numberIn(text) {
  const plain = text.trim().replace("−", "-");
  const clear = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?$/i.test(plain) && !/^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain);
  return clear ? Number(plain.replace(",", ".")) : NaN;
}

const episodes = () => state.episodes.map((one) => (sending.has(one.number) ? { ...one, open: false, score: sending.get(one.number) } : one));
const episodeOf = (number) => episodes().find((one) => one.number === number);
const isTyped = () => current !== null && $("score").value.trim() !== String(seen.score ?? "");

function nextOpen() {
  const open = state.finished ? [] : episodes().filter((one) => one.open);
  return (open.find((one) => one.number > (current ?? -1)) ?? open[0])?.number;
}

function showAnchors() {
  const scored = episodes().filter((one) => one.score !== null && one.number !== current).sort((a, b) => b.score - a.score);
  const typed = numberIn($("score").value);
  const above = Number.isNaN(typed) ? scored[scored.length >> 1] : scored.findLast((one) => one.score >= typed);
  const below = Number.isNaN(typed) ? scored.at(-1) : scored.find((one) => one.score < typed);
  const anchors = current === null ? [] : [...new Set([scored[0], above, below])].filter(Boolean);
  $("beside").hidden = !anchors.length;
  fill("anchors", anchors.map((one) => [one.file, one.score]), () =>
    anchors.map((one) => element("figure", {}, element("figcaption", {}, element("strong", {}, String(one.score)), ` for episode ${one.number + 1}`), viewOf(one))),
  );
}

function statusText(done, waiting) {
  const later = `\nTo change a score, edit ${state.answers} and give the same command again.`;
  if (state.outcome) return state.outcome + later;
  if (state.trained) return "Training has ended, and the policy is being evaluated. The verdict will appear here.";
  if (done) return "That was all. Your answers are saved, and training goes on by itself. The verdict will appear here.";
  return waiting ? "" : "Training on your answers. The next episodes will appear here.";
}

function draw() {
  const all = episodes();
  const episode = episodeOf(current);
  const answered = all.filter((one) => !one.open).length;
  const waiting = all.length - answered;
  const done = state.finished || state.trained || answered >= state.total;
  $("job").textContent = state.job;
  Object.assign($("progress"), { max: state.total, value: answered });
  $("left").textContent = done ? `${answered} answered` : `${state.total - answered} left, ${waiting} in this round`;
  $("finish").hidden = $("intro").hidden = done;
  $("question").hidden = !episode;
  $("pause").hidden = !episode?.file.endsWith(".mp4");
  $("status").textContent = statusText(done, waiting);
  $("unsaved").textContent = [...unsaved].map(([number, why]) => `Episode ${number + 1}: That was not saved. ${why}`).join(" ");
  fill("shown", episode?.file ?? null, () => (episode ? [viewOf(episode)] : []));
  const listed = all.filter((one) => !(one.open && state.finished));
  fill("all", [listed, current, state.trained], () =>
    listed.map((one) =>
      element("button", { type: "button", disabled: state.trained, ariaCurrent: String(one.number === current), onclick: () => leaveFor(one.number) },
        `${one.number + 1}: ${one.open ? "open" : (one.score ?? "skipped")}`),
    ),
  );
  showAnchors();
}

function show(number) {
  seen = (state.trained ? undefined : episodeOf(number)) ?? null;
  current = seen?.number ?? null;
  $("title").textContent = seen ? `Episode ${current + 1}` : "";
  $("score").value = drafts.get(current) ?? seen?.score ?? "";
  draw();
  $("score").focus({ preventScroll: true });
  $("score").select();
}

// What is being typed stays. Otherwise the page follows the run, and other tabs.
function take(fresh) {
  state = fresh;
  if (state.trained && isTyped()) unsaved.set(current, `Training had ended before ${$("score").value} was entered.`);
  if (state.trained || !episodeOf(current) || episodeOf(current).name !== seen.name) return show(nextOpen());
  if (!isTyped() && episodeOf(current)?.version !== seen.version) return show(seen.open ? nextOpen() : current);
  draw();
}

const STOPPED = "The run has stopped, and your earlier answers are kept. Give the same command again, and open the address that it prints.";

async function call(path, body) {
  const options = body === undefined ? {} : { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    return await (await fetch(path, options)).json();
  } catch {
    return { problem: STOPPED };
  }
}

// The page moves on at once, so that a quick typist's next keys go to the next episode.
function send(score) {
  const [number, text, before] = [current, $("score").value, seen];
  const resent = sending.has(number) || drafts.has(number);
  sending.set(number, score);
  drafts.delete(number);
  unsaved.delete(number);
  saves++;
  queue = queue.then(async () => {
    const version = (resent ? state.episodes.find((one) => one.number === number) : null)?.version ?? before.version;
    const answer = await call(`answer/${number}?version=${encodeURIComponent(version)}`, score);
    const fresh = answer.problem ? await call("state") : answer;
    saves++;
    if (sending.get(number) === score) sending.delete(number);
    if (!answer.problem) return take(fresh);
    if (!fresh.problem) state = fresh;
    drafts.set(number, text);
    unsaved.set(number, answer.problem === STOPPED ? "" : answer.problem);
    if (isTyped() || (current !== null && !fresh.problem && !seen.open)) draw();
    else show(number);
  });
}

function refuse(why) {
  unsaved.set(current, why);
  draw();
  $("score").focus();
  return false;
}

function save() {
  const score = numberIn($("score").value);
  if (Number.isNaN(score)) return refuse("Type one number, such as 7.5 or 1200, with no thousands separator.");
  send(score);
  return true;
}

// A typed score is saved before the page leaves it.
const settled = () => !isTyped() || !$("score").value.trim() || save();

function leaveFor(number) {
  if (number === undefined || !settled()) return;
  if (!drafts.has(current)) unsaved.delete(current);
  show(number);
}

function move(by) {
  const numbers = episodes().filter((one) => !(one.open && state.finished)).map((one) => one.number);
  leaveFor(numbers[(current === null ? numbers.length : numbers.indexOf(current)) + by]);
}

// A second press that follows at once would answer for an episode that nobody has seen.
const answerWith = (score) => (event) => {
  if (current === null || event.detail > 1 || performance.now() - pressedAt < DOUBLE_CLICK_MS) return $("score").focus();
  if ($("score").value.trim()) return refuse(`To ${score === null ? "skip" : "mark"} an episode that has a score, first empty the field.`);
  pressedAt = performance.now();
  $("score").value = score ?? ""; // shown again if it cannot be saved
  send(score);
  show(nextOpen());
};
const [skip, worked, failed] = [null, 100, 0].map(answerWith);

function finish() {
  const scored = episodes().filter((one) => !one.open && one.number >= state.total - state.for_verdict).length;
  const verdict = scored < state.for_verdict ? ` This task has no reward, so its verdict rests on your scores of the last ${state.for_verdict} episodes. Without them there is NO VERDICT.` : "";
  if (!settled()) return;
  if (isTyped()) show(nextOpen());
  if (!confirm(`Ask no more? Training goes on with the answers so far.${verdict}`)) return;
  queue = queue.then(async () => {
    if (drafts.size) return; // the page says which score is not saved yet
    const fresh = await call("finish", null);
    saves++;
    $("problem").textContent = fresh.problem ?? "";
    if (!fresh.problem) (state = fresh), show(undefined);
  });
}

async function poll(path) {
  const turn = saves;
  const fresh = await call(path);
  const missed = "The run has ended, and its verdict is in the terminal.";
  $("problem").textContent = fresh.problem === STOPPED && state?.trained ? missed : (fresh.problem ?? "");
  if (fresh.problem === STOPPED) $("status").textContent = "";
  if (fresh.problem) return setTimeout(() => poll("state"), 1000);
  if (turn === saves && !sending.size) take(fresh);
  if (!state?.outcome) poll("state?wait");
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  // An empty field here is the second half of a double click or a double Enter.
  if (current !== null && $("score").value.trim() && save()) show(nextOpen());
  $("score").focus({ preventScroll: true });
};
$("skip").onclick = skip;
$("worked").onclick = worked;
$("failed").onclick = failed;
$("finish").onclick = finish;
$("pause").onclick = () => {
  paused = !paused;
  $("pause").textContent = paused ? "Play" : "Pause";
  for (const video of document.querySelectorAll("video")) paused ? video.pause() : video.play();
};
$("score").oninput = showAnchors;
document.onkeydown = (event) => {
  const action = { s: skip, y: worked, x: failed, p: () => move(-1), n: () => move(1) }[event.key.toLowerCase()];
  if (!action || !state || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) action(event);
};
window.onbeforeunload = (event) => void ((isTyped() || sending.size) && event.preventDefault());

poll("state");
