// Keyboard review. The next pair is shown immediately.
// Answers are saved in order, and each response refreshes the prefetched pairs.
// The first request that fails pauses the review, and the unsaved answers stay queued until a retry succeeds.

import { showMap } from "./map.js";
import { parseHtml, getRequiredElement } from "./page.js";
import { RequestError, fetchFormToken, hideFailure, sendRequest, showFailure } from "./requests.js";

/** Keyed by `event.code`, so that the shortcuts also work while Hangul input is on. */
const ACTIONS_BY_KEY_CODE = new Map([["KeyS", "same"], ["KeyD", "different"], ["KeyK", "skip"], ["KeyU", "undo"]]);

/** Touch screens report a double tap as two single clicks. */
const DOUBLE_CLICK_MILLISECONDS = 400;

/**
 * @typedef {object} Card A review pair as the server rendered it.
 * @property {HTMLElement} element
 * @property {string} id
 * @property {string} seen The latest `updatedAt` of its places.
 * @property {string} html The content, before the map is added.
 * @property {string[]} sideKeys The key of the first record of each side, which may have no place.
 * @property {string} title
 */

/**
 * @typedef {object} Step An answer, a skip or an undo.
 * @property {Card} card
 * @property {string} action
 * @property {number} skipped The number of skipped pairs after this step.
 * @property {Step} [undoneStep] The step that an undo takes back.
 * @property {string | null} [undoPath] Set once an answer is saved.
 * @property {boolean} [hasConflict] The server refused the step with status 409.
 */

/**
 * @param {ParentNode} page
 * @returns {Card[]}
 */
function readCards(page) {
  return [...page.querySelectorAll("article")].map((element) => {
    const sides = [...element.querySelectorAll("[data-side]")];
    return {
      element,
      id: element.dataset.id ?? "",
      seen: element.dataset.seen ?? "",
      html: element.innerHTML,
      sideKeys: sides.map((side) => side.getAttribute("data-side") ?? ""),
      title: sides.map((side) => side.querySelector(".side-name")?.textContent).join(" / "),
    };
  });
}

/**
 * Returns the path to post `step` to, if there is something to save.
 * @param {Step} step
 */
function getPostPath({ card, action, undoneStep, hasConflict }) {
  if (hasConflict || action === "skip") return undefined;
  return undoneStep ? undoneStep.undoPath : `/console/review/${card.id}/${action}`;
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
async function fetchReviewPage(url, options) {
  const page = parseHtml(await (await sendRequest(url, options)).text());
  // A proxy can answer with status 200 and a page of its own.
  getRequiredElement("#deck", HTMLElement, page);
  return page;
}

export function startReview() {
  const reviewContainer = getRequiredElement("#deck", HTMLElement);
  const pairContainer = getRequiredElement("#pairs", HTMLElement);
  const statusMessage = getRequiredElement("#said", HTMLElement);
  const controls = [...reviewContainer.querySelectorAll("[data-act]")];

  let token = getRequiredElement("[name=token]", HTMLInputElement, reviewContainer).value;
  let skipped = Number(reviewContainer.dataset.skipped);
  /** The cards after `currentCard`. */
  let cards = readCards(pairContainer);
  /** Never replaced by a newer version, so that an answer applies to what was on screen. */
  let currentCard = cards.shift();
  /** @type {Step[]} The steps that can be undone. */
  const steps = [];
  /** @type {Step[]} The first is in flight, or has failed. */
  const unsavedSteps = [];
  let isPaused = false;

  /** @param {string} action */
  function isEnabled(action) {
    if (isPaused) return action === unsavedSteps[0]?.action;
    return action === "undo" ? steps.length > 0 : Boolean(currentCard);
  }

  function renderReview() {
    const card = isPaused ? unsavedSteps[0]?.card : currentCard;
    if (!card) pairContainer.replaceChildren();
    else if (pairContainer.firstElementChild !== card.element) {
      card.element.hidden = false;
      pairContainer.replaceChildren(card.element);
      void showMap(card.element.querySelector(".map"));
    }
    getRequiredElement("#saving", HTMLElement).hidden = Boolean(card) || unsavedSteps.length === 0;
    getRequiredElement("#finished", HTMLElement).hidden = Boolean(card) || unsavedSteps.length > 0;
    for (const control of controls) control.ariaDisabled = String(!isEnabled(control.getAttribute("data-act") ?? ""));
    reviewContainer.ariaBusy = String(unsavedSteps.length > 0 && !isPaused);
  }

  /** Returns the next card, unless an unsaved step is about to change one of its sides. */
  function takeNextCard() {
    const changingKeys = unsavedSteps.flatMap((step) => (step.action === "skip" ? [] : step.card.sideKeys));
    return cards[0]?.sideKeys.some((key) => changingKeys.includes(key)) ? undefined : cards.shift();
  }

  /**
   * Shows a conflict notice until it is clicked, because the curator may already be several pairs ahead.
   * @param {string} text
   * @param {Card} card
   */
  function showConflict(text, card) {
    const notice = Object.assign(document.createElement("p"), { className: "notice problem", role: "alert", textContent: `${card.title}: ${text}` });
    notice.addEventListener("click", () => notice.remove());
    statusMessage.before(notice);
  }

  /** @param {Document} page */
  function refreshCards(page) {
    const freshCards = readCards(page);
    const activeCards = [...unsavedSteps.map((step) => step.card), ...(currentCard ? [currentCard] : [])];
    // An answer and its undo advance `updatedAt`, and leave the content as the curator saw it.
    for (const card of activeCards) {
      card.seen = freshCards.find(({ id, html }) => id === card.id && html === card.html)?.seen ?? card.seen;
    }
    const skippedCards = steps.filter((step) => step.action === "skip").map((step) => step.card);
    const excludedIds = new Set([...activeCards, ...skippedCards].map((card) => card.id));
    cards = freshCards.filter((card) => !excludedIds.has(card.id));
    currentCard ??= takeNextCard();
    getRequiredElement("#left", HTMLElement).textContent = page.getElementById("left")?.textContent ?? "";
    statusMessage.textContent = page.querySelector("#notice span")?.textContent ?? "";
  }

  /**
   * Saves `step`, and returns the review page that follows it.
   * @param {Step} step
   */
  async function saveStep(step) {
    const next = `/console/review?skipped=${step.skipped}`;
    const path = getPostPath(step);
    if (path) {
      const body = new URLSearchParams({ token, next, skipped: String(step.skipped) });
      if (!step.undoneStep) body.set("seen", step.card.seen);
      try {
        const page = await fetchReviewPage(path, { method: "POST", body });
        step.undoPath = page.querySelector("#notice form")?.getAttribute("action");
        return page;
      } catch (error) {
        if (!(error instanceof RequestError && error.status === 409)) throw error;
        step.hasConflict = true;
        showConflict(error.message, step.card);
      }
    }
    // If the answer or its undo was refused, the card that the undo brought back is out of date.
    if ((step.hasConflict || step.undoneStep?.hasConflict) && currentCard === step.card) currentCard = undefined;
    return fetchReviewPage(next);
  }

  /** Saves `unsavedSteps` in order, and pauses at the first failure. */
  async function saveSteps() {
    try {
      if (isPaused) token = await fetchFormToken();
      for (let step = unsavedSteps[0]; step; step = unsavedSteps[0]) {
        const page = await saveStep(step);
        unsavedSteps.shift();
        isPaused = false;
        refreshCards(page);
        renderReview();
      }
    } catch (error) {
      isPaused = true;
      statusMessage.textContent = "";
      showFailure(error, { detail: `${reviewContainer.dataset.unsaved} ${unsavedSteps.length}`, retry: retrySteps });
      renderReview();
    }
  }

  function retrySteps() {
    if (!isPaused || reviewContainer.ariaBusy === "true") return;
    reviewContainer.ariaBusy = "true";
    hideFailure();
    void saveSteps();
  }

  /**
   * Applies `action` to the card queue, and returns the step to save.
   * @param {string} action
   * @returns {Step | undefined}
   */
  function applyAction(action) {
    if (action === "undo") {
      const undoneStep = steps.pop();
      if (!undoneStep) return undefined;
      if (undoneStep.action === "skip") skipped -= 1;
      if (currentCard) cards.unshift(currentCard);
      currentCard = undoneStep.card;
      return { card: currentCard, action, skipped, undoneStep };
    }
    if (!currentCard) return undefined;
    if (action === "skip") skipped += 1;
    const step = { card: currentCard, action, skipped };
    steps.push(step);
    currentCard = undefined;
    return step;
  }

  /** @param {string} action */
  function performAction(action) {
    if (!isEnabled(action)) return;
    if (isPaused) return retrySteps();
    const step = applyAction(action);
    if (!step) return;
    unsavedSteps.push(step);
    currentCard ??= takeNextCard();
    if (unsavedSteps.length === 1) void saveSteps();
    renderReview();
  }

  for (const control of controls) {
    let lastClickTime = -Infinity;
    control.removeAttribute("hidden");
    control.addEventListener("click", (event) => {
      event.preventDefault();
      if (event.timeStamp - lastClickTime < DOUBLE_CLICK_MILLISECONDS) return;
      lastClickTime = event.timeStamp;
      performAction(control.getAttribute("data-act") ?? "");
    });
  }
  document.addEventListener("keydown", (event) => {
    const action = ACTIONS_BY_KEY_CODE.get(event.code);
    // A key that is held down must not merge several pairs.
    if (action && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) performAction(action);
  });
  window.addEventListener("online", retrySteps);
  window.addEventListener("beforeunload", (event) => unsavedSteps.length > 0 && event.preventDefault());

  pairContainer.replaceChildren();
  renderReview();
}
