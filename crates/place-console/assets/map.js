// Replaces the SVG map with MapLibre if the library loads. The page shares one map instance.

import { getRequiredElement } from "./page.js";

const KOREA_BOUNDS = [[125.5, 33], [130, 38.7]];
const DETAIL_ZOOM = 16;
/** The longest interval between the taps that MapLibre takes for a double tap. */
const DOUBLE_TAP_MILLISECONDS = 500;

/** @type {Promise<any>} MapLibre. The promise never settles if the script fails to load. */
const libraryPromise = new Promise((resolve) => {
  const resolveIfLoaded = () => "maplibregl" in window && resolve(window.maplibregl);
  document.getElementById("map-script")?.addEventListener("load", resolveIfLoaded);
  resolveIfLoaded();
});

/** @type {any} */
let map;
/** @type {any[]} */
let markers = [];
/** @type {((lat: number, lon: number, click: MouseEvent) => void) | undefined} */
let onMapClick;

/** @param {Element | null} figure */
export async function showMap(figure) {
  const maplibre = await libraryPromise;
  if (!figure) return;
  // Throws if WebGL is unavailable, which leaves the SVG map visible.
  map ??= createMap(maplibre);
  figure.prepend(map.getContainer());
  figure.classList.add("live");
  map.resize();

  for (const marker of markers) marker.remove();
  const scope = figure.closest("[data-all-places]")?.getAttribute("data-all-places");
  const points = scope === "everywhere" ? [] : [...figure.querySelectorAll("g")];
  markers = points.map((point) => createMarker(maplibre, point, points.length).addTo(map));
  const bounds = markers.reduce((box, marker) => box.extend(marker.getLngLat()), new maplibre.LngLatBounds());
  map.fitBounds(markers.length ? bounds : KOREA_BOUNDS, { padding: 56, maxZoom: 17, animate: false });
}

/** @param {any} maplibre */
function createMap(maplibre) {
  getRequiredElement("#map-style", HTMLLinkElement).media = "all";
  const baseMap = getRequiredElement("#map-script", HTMLScriptElement).dataset.baseMap;
  const places = { type: "vector", tiles: [`${location.origin}/console/tiles/{z}/{x}/{y}.mvt`], minzoom: 4, maxzoom: DETAIL_ZOOM, bounds: [124.5, 33, 132, 38.7] };
  const paint = {
    "circle-color": ["match", ["get", "status"], "CLOSED", "#8a94a0", "#0d8577"],
    "circle-opacity": 0.6,
    "circle-radius": ["interpolate", ["linear"], ["zoom"], 5, ["min", 4, ["+", 1, ["log10", ["get", "count"]]]], DETAIL_ZOOM, 5],
  };
  const newMap = new maplibre.Map({
    container: document.createElement("div"),
    style: {
      version: 8,
      sources: { places, ...(baseMap && { base: { type: "raster", tiles: [baseMap], tileSize: 256, maxzoom: 19 } }) },
      layers: [
        ...(baseMap ? [{ id: "base", type: "raster", source: "base", paint: { "raster-saturation": -0.6 } }] : []),
        { id: "places", type: "circle", source: "places", "source-layer": "places", paint },
      ],
    },
    minZoom: 4,
    attributionControl: false,
    dragRotate: false,
  });
  newMap.addControl(new maplibre.NavigationControl({ showCompass: false }));
  newMap.addControl(new maplibre.ScaleControl());
  newMap.on("click", (/** @type {any} */ event) => {
    if (onMapClick) return onMapClick(event.lngLat.lat, event.lngLat.lng, event.originalEvent);
    if (event.originalEvent.detail > 1) return;
    const [hit] = newMap.queryRenderedFeatures(event.point, { layers: ["places"] });
    if (!hit) return;
    if (!hit.properties.id) return newMap.easeTo({ center: event.lngLat, zoom: newMap.getZoom() + 3 });
    const link = document.createElement("a");
    link.href = `/console/places/${hit.properties.id}`;
    link.textContent = hit.properties.name + (hit.properties.count > 1 ? ` +${hit.properties.count - 1}` : "");
    new maplibre.Popup({ closeButton: false }).setLngLat(hit.geometry.coordinates).setDOMContent(link).addTo(newMap);
  });
  return newMap;
}

/**
 * @param {any} maplibre
 * @param {SVGGElement} point
 * @param {number} markerCount
 */
function createMarker(maplibre, point, markerCount) {
  const { lat, lon, link } = point.dataset;
  const element = document.createElement(link ? "a" : "span");
  if (link) element.setAttribute("href", link);
  element.className = `badge ${point.classList[1]}`;
  element.textContent = point.textContent;
  // The two places of a pair, or a place and its record, often have the same position.
  const offset = markerCount > 8 ? 0 : { a: -7, b: 7, pin: 0 }[point.classList[1] ?? ""];
  return new maplibre.Marker({ element, offset: [offset, 0] }).setLngLat([Number(lon), Number(lat)]);
}

/** While the edit form is open, a single click on the MapLibre or SVG map moves the pin. A double-click only zooms. */
export function startPinMoving() {
  const form = getRequiredElement("#edit", HTMLDetailsElement);
  const input = getRequiredElement("[name=position]", HTMLInputElement, form);
  const figure = getRequiredElement(".map", HTMLElement);
  const svg = getRequiredElement("svg", SVGSVGElement, figure);
  const getDataNumber = (/** @type {string} */ name) => Number(figure.dataset[name]);

  /** @type {{ previousValue: string, timeStamp: number } | undefined} */
  let lastMove;

  /** Draws the pin at the position in `input`, if that is a latitude and a longitude. */
  function drawPin() {
    const [lat = NaN, lon = NaN] = input.value.split(",").map(Number.parseFloat);
    if (!(Math.abs(lat) <= 90 && Math.abs(lon) <= 180)) return;
    const coordinates = [(lon - getDataNumber("lon")) / getDataNumber("lonStep"), (getDataNumber("lat") - lat) / getDataNumber("latStep")];
    const pin = getRequiredElement(".pin", SVGGElement, svg);
    pin.setAttribute("transform", `translate(${coordinates.join(" ")})`);
    Object.assign(pin.dataset, { lat, lon });
    markers.find((marker) => marker.getElement().classList.contains("pin"))?.setLngLat([lon, lat]);
  }

  /** The first click of a double-click cannot be told from a single click, so the second reverts its move. */
  function revertLastMove() {
    if (lastMove) input.value = lastMove.previousValue;
    lastMove = undefined;
    drawPin();
  }

  /** @type {(lat: number, lon: number, click: MouseEvent) => void} */
  const movePin = (lat, lon, click) => {
    if (click.detail > 1) return;
    lastMove = { previousValue: input.value, timeStamp: click.timeStamp };
    input.value = `${lat.toFixed(7)},${lon.toFixed(7)}`;
    drawPin();
  };
  figure.addEventListener("mousedown", (event) => {
    if (event.detail > 1) revertLastMove();
    else lastMove = undefined;
  }, { capture: true });
  // A double tap zooms without a second mouse event.
  figure.addEventListener("touchstart", (event) => {
    if (lastMove && event.timeStamp - lastMove.timeStamp < DOUBLE_TAP_MILLISECONDS) revertLastMove();
  }, { capture: true, passive: true });
  input.addEventListener("input", drawPin);
  drawPin();

  const updateClickHandler = () => {
    onMapClick = form.open ? movePin : undefined;
    figure.classList.toggle("pointing", form.open);
  };
  form.addEventListener("toggle", updateClickHandler);
  updateClickHandler();
  svg.addEventListener("click", (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM()?.inverse());
    onMapClick?.(getDataNumber("lat") - y * getDataNumber("latStep"), getDataNumber("lon") + x * getDataNumber("lonStep"), event);
  });
}
