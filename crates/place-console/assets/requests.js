// HTTP requests to the console, and the notice that reports a failed request.

import { getErrorMessage, parseHtml, getRequiredElement } from "./page.js";

/** Longer than the 60 seconds that the server waits for a write connection. */
const REQUEST_TIMEOUT_MILLISECONDS = 90_000;

/** A failed request, with a `message` in the page's language. */
export class RequestError extends Error {
  /**
   * @param {string} message
   * @param {number} [status] The HTTP status, if there was a response.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

function getFailureTemplate() {
  return getRequiredElement("#failure-template", HTMLTemplateElement);
}

/**
 * Returns a 2xx response, and throws a `RequestError` for any other status.
 * @param {string} url
 * @param {RequestInit} options
 */
export async function sendRequest(url, options = {}) {
  const response = await fetch(url, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MILLISECONDS), ...options });
  if (response.ok) return response;
  const { signedOut, httpError } = getFailureTemplate().dataset;
  const message = response.status === 401 ? signedOut : getErrorMessage(parseHtml(await response.text()));
  throw new RequestError(message || `${httpError} ${response.status}`, response.status);
}

/**
 * Returns the current session's form token, which differs from the page's after a new sign-in.
 * @returns {Promise<string>}
 */
export async function fetchFormToken() {
  const response = await sendRequest("/console/session");
  return (await response.json()).formToken;
}

/**
 * Shows `error` until `hideFailure` is called. Any error but a `RequestError` is reported as a network error.
 * @param {unknown} error
 * @param {{ detail?: string, retry?: () => void }} options `detail` says what became of the input.
 */
export function showFailure(error, { detail = "", retry } = {}) {
  hideFailure();
  const template = getFailureTemplate();
  const notice = document.importNode(template.content, true);
  const requestError = error instanceof RequestError ? error : undefined;
  getRequiredElement("span", HTMLElement, notice).textContent = `${requestError?.message ?? template.dataset.offline} ${detail}`;
  getRequiredElement("a", HTMLElement, notice).hidden = requestError?.status !== 401;
  const retryButton = getRequiredElement("button", HTMLElement, notice);
  retryButton.hidden = !retry;
  retryButton.addEventListener("click", () => retry?.());
  getRequiredElement("main", HTMLElement).append(notice);
}

export function hideFailure() {
  document.getElementById("failure")?.remove();
}
