package report

import (
	"image"
	"image/color"
	"image/png"
	"io"
	"math"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// density is the pixels of a PNG to one of the figure, for sharpness on slides and dense screens.
const density = 2

func (f *figure) writePNG(w io.Writer) error {
	canvas := image.NewRGBA(box{0, 0, f.width, f.height}.pixels())
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	for _, group := range f.boxes {
		for _, at := range group.at {
			draw.Draw(canvas, at.pixels(), group.ink.source(), image.Point{}, draw.Over)
		}
	}
	for _, group := range f.dots {
		source, mask := group.marker.ink.source(), group.marker.mask()
		area := mask.Rect.Sub(mask.Rect.Max.Div(2))
		for _, at := range group.at {
			draw.DrawMask(canvas, area.Add(at.pixel()), source, image.Point{}, mask, image.Point{}, draw.Over)
		}
	}
	for _, p := range f.pictures {
		draw.NearestNeighbor.Scale(canvas, p.at.pixels(), p.image, p.image.Rect, draw.Src, nil)
	}
	if err := drawLabels(canvas, f.labels); err != nil {
		return err
	}
	return png.Encode(w, canvas)
}

func drawLabels(canvas draw.Image, labels []label) error {
	typeface, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: fontSize * density, DPI: 72})
	if err != nil {
		return err
	}
	for _, l := range labels {
		for _, r := range l.text {
			if _, ok := face.GlyphAdvance(r); !ok {
				return fault.Usage.Errorf("the font for PNG lacks %q, in %q; write the plot as .svg, which uses the viewer's fonts", r, l.text)
			}
		}
		pen := font.Drawer{Dst: canvas, Src: l.ink.source(), Face: face}
		start := point{l.at.x, l.baseline()}.pixel()
		pen.Dot = fixed.P(start.X-int(l.align*float64(pen.MeasureString(l.text).Round())), start.Y)
		pen.DrawString(l.text)
	}
	return nil
}

func (p point) pixel() image.Point {
	return image.Pt(int(math.Round(p.x*density)), int(math.Round(p.y*density)))
}

func (b box) pixels() image.Rectangle {
	return image.Rectangle{Max: point{b.width, b.height}.pixel()}.Add(point{b.x, b.y}.pixel())
}

func (i ink) source() image.Image {
	c := plainText
	if i.color != textColor {
		c = palette[i.color]
	}
	return image.NewUniform(color.NRGBA{c.R, c.G, c.B, uint8(255 * i.opacity)})
}

// mask returns the marker, centred in a square.
func (m marker) mask() *image.Alpha {
	half := math.Ceil(2 * m.radius)
	mask := image.NewAlpha(box{0, 0, 2 * half, 2 * half}.pixels())
	shape := vector.NewRasterizer(mask.Rect.Dx(), mask.Rect.Dy())
	corners := m.outline(point{half, half})
	last := corners[len(corners)-1]
	shape.MoveTo(float32(last.x*density), float32(last.y*density))
	for _, p := range corners {
		shape.LineTo(float32(p.x*density), float32(p.y*density))
	}
	shape.Draw(mask, mask.Rect, image.Opaque, image.Point{})
	return mask
}
