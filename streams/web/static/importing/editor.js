// A saved route's editor: the Import page's card, with a sample only if the person brings one.
import { h, icon, onDrop, toast } from "../ui.js";
import { chooseFiles } from "../uploading.js";
import { Card } from "./card.js";
import { button } from "./controls.js";
import { sendSample } from "./draft.js";
import { outcomeView } from "./outcome.js";

const cards = document.getElementById("cards");
const settings = JSON.parse(cards.dataset.settings);

const card = new Card(settings.saved, null, settings, {
  actions: ({ draft }) => button([icon("upload"), draft.sample ? "Try another file" : "Try a file"], () => chooseFiles(false, tryOn), { class: "small" }),
  onSaved: ({ draft }, saved) => {
    cards.querySelector(".saved")?.remove();
    const outcome = cards.insertBefore(h("div", { class: "card saved" }, outcomeView(saved)), card.element);
    card.start({ name: saved.route, text: saved.text, version: saved.version }, draft.sample);
    outcome.firstChild.focus();
  },
});

async function tryOn([file]) {
  if (!file) return;
  try {
    const [sample] = await sendSample(file, settings);
    card.draft.dropSample();
    card.draft.sample = sample;
    card.draft.changed();
  } catch (error) {
    toast(error.message, "bad");
  }
}

onDrop(card.element, tryOn);
cards.append(card.element);
