// Selecting in a map, by pointer and by keyboard.

/** A pointer that moves fewer pixels than this has clicked. */
const LEAST_DRAG = 4;
/** A key moves the cursor by this part of the view, or with Alt by one cell. */
const KEY_STEPS = 64;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

function showTip(text, x, y) {
  const tip = element('tip');
  tip.textContent = text;
  tip.hidden = false;
  tip.style.left = `${clamp(x + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.max(y - tip.offsetHeight - 12, 0)}px`;
}

function hideTip() {
  element('tip').hidden = true;
}

function selectBetween(map, one, other) {
  const rows = map.content.rows.slice(Math.min(one.row, other.row), Math.max(one.row, other.row) + 1);
  return map.content.select(rows, Math.min(one.column, other.column), Math.max(one.column, other.column));
}

function listenToPointer(map, setSelection) {
  let press = null;
  const placeOf = (event) => {
    const corner = map.box.getBoundingClientRect();
    const x = event.clientX - corner.left;
    const y = event.clientY - corner.top;
    return { x, y, ...map.cellAt(x, y) };
  };
  map.box.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    press = placeOf(event);
    map.cursor = null;
    map.box.setPointerCapture(event.pointerId);
    // A shorter command in the foot would shorten the page, and so scroll the map under the pointer.
    document.body.style.minHeight = `${document.body.offsetHeight}px`;
  });
  map.box.addEventListener('lostpointercapture', () => (document.body.style.minHeight = ''));
  map.box.addEventListener('pointermove', (event) => {
    const place = placeOf(event);
    if (!press) {
      if (place.x < map.plot.x || place.y < map.plot.y) hideTip();
      else showTip(map.content.describe(place, map), event.clientX, event.clientY);
      return;
    }
    press.isDrag ||= Math.hypot(place.x - press.x, place.y - press.y) >= LEAST_DRAG;
    if (!press.isDrag) return;
    hideTip();
    // A drag along the ruler takes all rows, and one that begins on the labels takes all columns until it leaves them.
    const isOnRuler = press.y < map.plot.y && place.y < map.plot.y;
    const isOnLabels = press.x < map.plot.x && place.x < map.plot.x;
    const row = isOnRuler ? map.view.bottom - 1 : place.row;
    setSelection(selectBetween(map, press, { row, column: isOnLabels ? map.view.right - 1 : place.column }));
  });
  map.box.addEventListener('pointerup', () => {
    if (press && !press.isDrag) {
      const wholeRow = () => selectBetween(map, press, { row: press.row, column: map.view.right - 1 });
      setSelection(press.x < map.plot.x ? wholeRow() : map.content.pick(map.rowsInView(), press.column));
    }
    press = null;
  });
  map.box.addEventListener('pointercancel', () => (press = null));
  map.box.addEventListener('pointerleave', hideTip);
}

function listenToKeys(map, setSelection) {
  let anchor = null;
  const move = ([down, across], event) => {
    const { top, bottom, left, right } = map.view;
    const stride = (cells) => (event.altKey ? 1 : Math.max(Math.floor(cells / KEY_STEPS), 1));
    const before = map.cursor ?? { row: top, column: left };
    anchor = event.shiftKey ? ((map.cursor && anchor) ?? before) : null;
    map.cursor = {
      row: clamp(before.row + down * stride(bottom - top), top, bottom - 1),
      column: clamp(before.column + across * stride(right - left), left, right - 1),
    };
    if (anchor) setSelection(selectBetween(map, anchor, map.cursor));
    map.drawOverlay();
    const corner = map.box.getBoundingClientRect();
    const text = map.content.describe(map.cursor, map);
    showTip(text, corner.left + map.xOf(map.cursor.column), corner.top + map.yOf(map.cursor.row));
  };
  map.box.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) move(ARROWS[event.key], event);
    else if (event.key === 'Enter') setSelection(map.content.pick(map.rowsInView(), map.cursor?.column ?? map.view.left));
    else if (event.key.toLowerCase() === 'z') map.zoomToSelection();
    else if (event.key === '0') map.show(map.everything);
    else return;
    event.preventDefault();
  });
  map.box.addEventListener('blur', () => {
    map.cursor = null;
    map.drawOverlay();
    hideTip();
  });
}

