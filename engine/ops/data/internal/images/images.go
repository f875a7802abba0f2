// Package images reads a folder of PNG or JPEG images that has one subfolder for each class.
package images

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // for image.Decode
	_ "image/png"  // for image.Decode
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxPixels = 1 << 24

// File is one image of a folder.
type File struct {
	// Path is within the folder. Class is its first part, or empty for an image at the top.
	Path, Class string
}

// List finds the images in a folder, passing over hidden files and those that are no images. They
// are ordered by name, with numbers by value; where names repeat, by class first.
func List(folder string) ([]File, error) {
	files, err := list(os.DirFS(folder), ".", "")
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("the folder holds no PNG or JPEG images; for data of another kind, name the file")
	}
	names := map[string]bool{}
	for _, f := range files {
		names[path.Base(f.Path)] = true
	}
	keys := map[File]string{}
	for _, f := range files {
		name := f.Path
		if len(names) == len(files) {
			name = path.Base(name)
		}
		keys[f] = digits.ReplaceAllStringFunc(name, func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a.Path, b.Path)) })
	return files, nil
}

var digits = regexp.MustCompile(`\d+`)

// list follows links, of which data sets are often made; the system ends a loop of them.
func list(root fs.FS, folder, class string) ([]File, error) {
	entries, err := fs.ReadDir(root, folder)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX" {
			continue
		}
		switch strings.ToLower(path.Ext(name)) {
		case ".png", ".jpg", ".jpeg":
			files = append(files, File{name, class})
			continue
		case ".bmp", ".gif", ".tif", ".tiff", ".webp", ".heic", ".ppm", ".pgm":
			return nil, fmt.Errorf("%q is an image, but no PNG or JPEG; convert or remove it", name)
		}
		info, err := fs.Stat(root, name)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			below, err := list(root, name, cmp.Or(class, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		}
	}
	return files, nil
}

// Form is the layout of an image's bytes. Channels is 1 for grey, or 3 for red, green and blue.
type Form struct {
	Channels, Height, Width int
	ChannelsLast            bool
}

// Shape is that of one image.
func (f Form) Shape() []int {
	if f.ChannelsLast {
		return []int{f.Height, f.Width, f.Channels}
	}
	return []int{f.Channels, f.Height, f.Width}
}

// Measure gives the form that an encoded image has by itself.
func Measure(data []byte) (Form, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Form{}, unreadable(err)
	}
	if pixels := int64(config.Width) * int64(config.Height); pixels == 0 || pixels > maxPixels {
		return Form{}, fmt.Errorf("the image has %d by %d pixels; the limit is %d in all", config.Width, config.Height, maxPixels)
	}
	form := Form{Channels: 3, Height: config.Height, Width: config.Width}
	switch config.ColorModel {
	case color.GrayModel:
		form.Channels = 1
	case color.Gray16Model:
		return Form{}, errors.New("the image has 16 bits a pixel, of which 8 would be lost; save such images as one .npy array")
	}
	return form, nil
}

// Decode writes the pixels of an encoded image to out. As Pillow's convert does, it drops
// transparency, and makes grey of colour by the weights of ITU-R 601.
func Decode(out, data []byte, form Form) error {
	own, err := Measure(data)
	if err != nil {
		return err
	}
	if own.Width != form.Width || own.Height != form.Height {
		return fmt.Errorf("the image has %d by %d pixels, but the first has %d by %d; resize all to the network's input",
			own.Width, own.Height, form.Width, form.Height)
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return unreadable(err)
	}
	pixelStep, channelStep := 1, form.Height*form.Width
	if form.ChannelsLast {
		pixelStep, channelStep = form.Channels, 1
	}
	for i := range form.Height * form.Width {
		r, g, b := pixel(img, i%form.Width, i/form.Width)
		if at := i * pixelStep; form.Channels == 1 {
			out[at] = uint8((19595*uint32(r) + 38470*uint32(g) + 7471*uint32(b) + 1<<15) >> 16)
		} else {
			out[at], out[at+channelStep], out[at+2*channelStep] = r, g, b
		}
	}
	return nil
}

// pixel has a case for each common type, because Image.At allocates.
func pixel(img image.Image, x, y int) (r, g, b uint8) {
	switch img := img.(type) {
	case *image.Gray:
		v := img.GrayAt(x, y).Y
		return v, v, v
	case *image.RGBA: // the decoders give this type only to opaque images
		c := img.RGBAAt(x, y)
		return c.R, c.G, c.B
	case *image.YCbCr:
		c := img.YCbCrAt(x, y)
		return color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
	}
	c := color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA)
	return c.R, c.G, c.B
}

func unreadable(cause error) error {
	return fmt.Errorf("the file is no readable PNG or JPEG image (%w); replace or remove it", cause)
}
