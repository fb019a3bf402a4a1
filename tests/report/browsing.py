"""A page in Chromium, and what a reader would find wrong with it."""

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = 1280, 375

# A line's box is taller than its letters, so each is trimmed before they are compared.
_FLAWS = """() => {
  const flaws = [];
  if (document.documentElement.scrollWidth > innerWidth) flaws.push("the page scrolls sideways");
  for (const svg of document.querySelectorAll("figure svg")) {
    const frame = svg.getBoundingClientRect(), title = svg.getAttribute("aria-label");
    const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent.trim()).map((text) => {
      const box = text.getBoundingClientRect(), matrix = text.getScreenCTM();
      const upright = Math.abs(matrix.b) > Math.abs(matrix.a);
      const dx = upright ? 0.14 * box.width : 0, dy = upright ? 0 : 0.14 * box.height;
      return {words: text.textContent, left: box.left + dx, right: box.right - dx,
              top: box.top + dy, bottom: box.bottom - dy};
    });
    texts.forEach((a, i) => {
      if (a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom)
        flaws.push(`${title}: "${a.words}" is clipped`);
      for (const b of texts.slice(0, i))
        if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
          flaws.push(`${title}: "${a.words}" overlaps "${b.words}"`);
    });
  }
  return flaws;
}"""


class Visit:
    def __init__(self, browser, path, width=DESKTOP, **options):
        self.page = browser.new_context(
            viewport={"width": width, "height": 900}, offline=True, **options
        ).new_page()
        self.complaints, self.requests = [], []
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on(
            "request", lambda request: request.url == path.as_uri() or self.requests.append(request.url)
        )
        self.page.goto(path.as_uri())

    def flaws(self):
        """Labels that overlap or are clipped, at the widths of a desktop and of a phone."""
        found = []
        for width in (PHONE, DESKTOP):
            self.page.set_viewport_size({"width": width, "height": 900})
            found += self.page.evaluate(_FLAWS)
        return list(dict.fromkeys(found))

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()
