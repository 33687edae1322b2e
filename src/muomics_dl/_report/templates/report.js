"use strict";
// Users' text only ever goes into textContent, so none of it is read as markup.

const MOST_SHOWN = 300;

// The link shares the picture's bytes, which the file then holds only once.
for (const link of document.querySelectorAll(".plot a[hidden]")) {
  link.href = link.closest("figure").querySelector("img").src;
  link.hidden = false;
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

// R turns the hyphens of an id into dots.
const searchKey = (text) => text.trim().toLowerCase().replace(/[._]/g, "-");

// 0 for the very name, then names that start with the term, hold it, or start a whole barcode.
function closeness(key, term) {
  if (key === term) return 0;
  if (key.startsWith(term)) return 1;
  if (key.includes(term)) return 2;
  return key.length > 3 && term.startsWith(key) && term[key.length] === "-" ? 3 : Infinity;
}

function matchingRows(keys, term) {
  const ranked = [[], [], [], []];
  for (let row = 0; row < keys[0].length; row++) {
    let best = Infinity;
    for (const column of keys) best = Math.min(best, closeness(column[row], term));
    ranked[best]?.push(row);
  }
  return ranked;
}

function search(keys, query) {
  const whole = matchingRows(keys, searchKey(query)).flat();
  if (whole.length) return whole;
  const terms = query.split(/[\s,;]+/).filter(Boolean);
  const found = terms.map((term) => matchingRows(keys, searchKey(term)));
  return [...new Set(found.flatMap((ranked) => (ranked[0].length ? ranked[0] : ranked.flat())))];
}

function formatFdr(log10) {
  if (log10 < -300) return "< 1e-300";
  const fdr = 10 ** log10;
  return fdr < 0.001 ? fdr.toExponential(1) : fdr.toPrecision(2);
}

function addEffect(line, effect, log10Fdr, isSignificant) {
  const cell = line.insertCell();
  const note = document.createElement("small");
  cell.className = "figure";
  if (effect !== null) cell.textContent = `${effect < 0 ? "−" : "+"}${Math.abs(effect).toFixed(2)}`;
  if (isSignificant) cell.classList.add(effect < 0 ? "lower" : "higher");
  note.textContent = log10Fdr === null ? "not tested" : `FDR ${formatFdr(log10Fdr)}`;
  cell.append(note);
}

for (const lookup of document.querySelectorAll(".lookup")) {
  const [input, status, body] = ["input", "[role=status]", "tbody"].map((part) => lookup.querySelector(part));
  const styles = [...lookup.querySelectorAll("th")].map((header) => header.className);
  const [listedRows, listedStatus] = [[...body.rows], status.textContent];
  let table;

  input.addEventListener("input", async () => {
    table ??= unpack(lookup.dataset.packed).then(([text, effects]) => {
      const keys = text.slice(0, Number(lookup.dataset.searched)).map((column) => column.map(searchKey));
      return { text, effects, keys };
    });
    const { text, effects, keys } = await table;
    if (!input.value.trim()) {
      body.replaceChildren(...listedRows);
      status.textContent = listedStatus;
      return;
    }
    const found = search(keys, input.value);
    body.replaceChildren();
    for (const row of found.slice(0, MOST_SHOWN)) {
      const line = body.insertRow();
      text.forEach((column, place) => {
        Object.assign(line.insertCell(), { textContent: column[row], className: styles[place] });
      });
      for (const group of effects) addEffect(line, ...group.map((values) => values[row]));
    }
    const cut = found.length > MOST_SHOWN ? `; the first ${MOST_SHOWN} are shown` : "";
    status.textContent = found.length ? `${found.length.toLocaleString("en")} found${cut}.` : "Nothing matches.";
  });
}
