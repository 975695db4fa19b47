//go:build e2e

package review_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// clashes lists the parts of the page that overlap, or that stick out of the window's sides.
const clashes = `(() => {
	const parts = [...document.querySelectorAll(".top button, .brand, .toast > *, main")]
		.filter((part) => part.checkVisibility());
	const overlap = (a, b) =>
		a.left + 1 < b.right && b.left + 1 < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
	const box = (part) => part.getBoundingClientRect();
	const covered = parts.filter((a) => parts.some((b) => a !== b && overlap(box(a), box(b))));
	const wide = [...document.querySelectorAll("html, main, .stage, .top, .top button, .actions")]
		.filter((part) => part.scrollWidth > part.clientWidth + 1);
	return [...covered, ...wide].map((part) => part.id || part.className || part.tagName);
})()`

// faintText lists the texts whose contrast with what is behind them is below 4.5 to 1.
const faintText = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
	const luminance = (layers) => {
		for (const colour of layers) {
			canvas.fillStyle = colour;
			canvas.fillRect(0, 0, 1, 1);
		}
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
			.map((v) => (v <= 10 ? v / 3294 : (v / 269 + 0.0521) ** 2.4));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
	const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
	const isFaint = (e) => {
		const ratio = luminance(behind(e)) / luminance([...behind(e), getComputedStyle(e).color]);
		return Math.max(ratio, 1 / ratio) < 4.5;
	};
	return [...document.querySelectorAll("body *")]
		.filter((e) => hasText(e) && e.checkVisibility() && !e.closest(":disabled") && isFaint(e))
		.map((e) => e.textContent);
})()`

func TestTheReviewIsReadableAtEveryWidthInBothThemes(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long", 30)
	env, _, change := pinned(t, described("read", "Read it all.", long, "One.", "other", "One."))
	next := described("read", "Read.\u200b"+poison, long, long+long, "other", "Two.", "fresh", "New.")
	change(next)
	page, _ := openReview(t, env)
	page.keys("/" + long + "\r")
	page.choose("hold")
	page.shows(".toast", long)
	page.shows(".stage", "It hides")
	page.keys("/\x1ba")
	page.shows(".stage", "one decision")
	change(described("read", "Read it."))
	page.do(chromedp.WaitVisible(chromedp.CSS("#fresh")))

	for _, width := range []int64{1366, 901, 640, 375} {
		page.do(chromedp.EmulateViewport(width, 700))
		page.want(clashes, "")
		const hasHeads = `document.querySelector(".row.heads").checkVisibility() ||
			getComputedStyle(document.querySelector(".side.old"), "::before").content === '"Approved"'`
		page.want(hasHeads, "true")
	}
	page.settle()
	for range 2 {
		page.want(faintText, "")
		page.click("#theme")
	}
}

func TestTheTextScrollsByKeyboardAndACutOneSaysSo(t *testing.T) {
	t.Parallel()
	env, _, change := pinned(t, uptime("One."))
	change(uptime(strings.Repeat(strings.Repeat("word ", 2000)+"\n", 220)))
	page, _ := openReview(t, env)
	page.shows(".card [role=alert]", "too long for the page", "mcptack decide --terminal")
	page.want(`document.querySelector(".card [role=alert]").getBoundingClientRect().top < innerHeight`, "true")
	page.shows(".diff > :last-child", "the page stops here")
	page.shows(".remark", "does not show all")

	page.keys(kb.PageDown)
	page.until(`document.querySelector(".stage").scrollTop > 300`)
	page.want(`document.activeElement.matches(".stage:focus-visible")`, "true")
	page.keys(kb.Home)
	page.until(`document.querySelector(".stage").scrollTop === 0`)
	page.do(chromedp.EmulateViewport(375, 700))
	page.keys(kb.ArrowDown)
	page.until(`document.querySelector("main").scrollTop > 0`)
}
