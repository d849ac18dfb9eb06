// Protects forms against duplicate submission and loss of input.

import { getRequiredElement } from "./page.js";
import { fetchFormToken, hideFailure, showFailure } from "./requests.js";

/** A form accepts a new submission after this delay, because a cancelled navigation fires no event. */
const RESUBMIT_DELAY_MILLISECONDS = 10_000;

/** The second click of a double-click, or a held Enter key, would act on the row or page that replaced the first. */
export function ignoreRepeatedActivation() {
  /** @param {Event} event */
  const cancelOnButton = (event) => {
    if (!(event.target instanceof Element) || event.target.closest(".map")) return;
    if (!event.target.closest("button, .button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", (event) => event.detail > 1 && cancelOnButton(event), { capture: true });
  document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && cancelOnButton(event), { capture: true });
}

/** Submits a form once, and only after the server has confirmed the session. Otherwise the page and its input stay. */
export function guardSubmissions() {
  /** @type {HTMLFormElement | undefined} */
  let verifiedForm;

  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement) || form === verifiedForm) return;
    const tokenInput = form.elements.namedItem("token");
    if (!(tokenInput instanceof HTMLInputElement)) return;
    event.preventDefault();
    if (form.ariaBusy) return;

    form.ariaBusy = "true";
    hideFailure();
    try {
      tokenInput.value = await fetchFormToken();
    } catch (error) {
      form.ariaBusy = null;
      showFailure(error, { detail: getRequiredElement("#failure-template", HTMLElement).dataset.notSent });
      return;
    }
    verifiedForm = form;
    form.requestSubmit(event.submitter);
    verifiedForm = undefined;
    setTimeout(() => (form.ariaBusy = null), RESUBMIT_DELAY_MILLISECONDS);
  });
  window.addEventListener("pagehide", () => {
    for (const form of document.forms) form.ariaBusy = null;
  });
}

/** Asks for confirmation before a navigation, such as Unlock or Detach, discards changes in the edit form. */
export function guardUnsavedEdit() {
  const form = getRequiredElement("#edit form", HTMLFormElement);
  const serializeFields = () => JSON.stringify([...new FormData(form)].filter(([name]) => name !== "token"));
  // The server renders the form open only when it returns a refused edit.
  const savedFields = getRequiredElement("#edit", HTMLDetailsElement).open ? undefined : serializeFields();
  window.addEventListener("beforeunload", (event) => {
    if (!form.ariaBusy && serializeFields() !== savedFields) event.preventDefault();
  });
}
