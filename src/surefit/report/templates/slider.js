"use strict";
const part = (id) => document.getElementById(id);
const counts = JSON.parse(part("slider").dataset.counts);
const slider = part("threshold");
const prices = [part("cost-fp"), part("cost-fn")];
const amount = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 12 });
const share = (some, all) => (all ? ((100 * some) / all).toFixed(1) + "%" : "-");

// Every row reaches the first threshold, which is 0. The slider stops short of that and of 1, as models do.
function outcome(step) {
  const tp = counts.true[step], fp = counts.false[step];
  const fn = counts.true[0] - tp, tn = counts.false[0] - fp;
  return { tp, fp, fn, tn, cost: fp * prices[0].valueAsNumber + fn * prices[1].valueAsNumber };
}

function show() {
  const found = outcome(slider.valueAsNumber), { tp, fp, fn, tn, cost } = found;
  const threshold = counts.thresholds[slider.valueAsNumber];
  const priced = prices.every((input) => input.validity.valid);
  for (const name of ["tp", "fp", "fn", "tn"]) part(name).textContent = amount(found[name]);
  part("at").textContent = Number(threshold.toPrecision(4));
  slider.setAttribute("aria-valuetext", part("at").textContent);
  part("option").textContent = "--threshold " + Number(threshold.toPrecision(6));
  part("cost").textContent = priced ? amount(cost) : "-";
  part("cheapest").disabled = !priced;
  part("accuracy").textContent = share(tp + tn, tp + fp + fn + tn);
  part("precision").textContent = share(tp, tp + fp);
  part("recall").textContent = share(tp, tp + fn);
}

function go(step) {
  slider.value = step;
  show();
}

// Of equally cheap thresholds, the middle one is the safest.
function cheapest() {
  const allowed = [...counts.thresholds.keys()].slice(1, -1);
  const least = Math.min(...allowed.map((step) => outcome(step).cost));
  const steps = allowed.filter((step) => outcome(step).cost === least);
  return steps[steps.length >> 1];
}

for (const input of [slider, ...prices]) input.addEventListener("input", show);
part("cheapest").addEventListener("click", () => go(cheapest()));
part("saved").addEventListener("click", () => go(counts.saved));
show();
