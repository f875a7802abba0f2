package ir

import (
	"bytes"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var errDamaged = errors.New("the file is cut short or damaged, or is not an ONNX file")

// mistakenFiles are what people give in place of an ONNX file, by how they begin.
var mistakenFiles = []struct{ prefix, message string }{
	{"PK\x03\x04", "the file is a zip archive, as torch.save writes, not an ONNX file; export the network with torch.onnx.export"},
	{"\x80\x02", pickleMessage}, {"\x80\x03", pickleMessage}, {"\x80\x04", pickleMessage}, {"\x80\x05", pickleMessage},
	{lfsPrefix, lfsMessage},
	{"\x89HDF", "the file is an HDF5 file, as Keras writes, not an ONNX file; export the network to ONNX"},
	{"\x1f\x8b", "the file is compressed with gzip; unpack it first"},
	{"<!DOCTYPE", webPageMessage}, {"<!doctype", webPageMessage}, {"<html", webPageMessage},
}

const (
	lfsPrefix      = "version https://git-lfs"
	lfsMessage     = "the file is a Git LFS pointer, not the content that it stands for; fetch that with `git lfs pull`"
	pickleMessage  = "the file is a Python pickle, as torch.save writes, not an ONNX file; export the network with torch.onnx.export"
	webPageMessage = "the file is a web page, not an ONNX file; download the network again, from its raw link"
)

// identify says what data is, if it is known to be something other than an ONNX file.
func identify(data []byte) error {
	if len(data) == 0 {
		return errors.New("the file is empty")
	}
	for _, file := range mistakenFiles {
		if bytes.HasPrefix(data, []byte(file.prefix)) {
			return errors.New(file.message)
		}
	}
	if len(data) > 10 && string(data[4:10]) == "\x00\x00\x00\x00{\"" {
		return errors.New("the file is a safetensors file, which holds weights but no network; export the network with torch.onnx.export")
	}
	return nil
}

// unmarshal parses data once a pass that allocates nothing has found it within the limits.
func unmarshal(data []byte, m proto.Message) error {
	var s survey
	if err := s.message(data, m.ProtoReflect().Descriptor(), 0); err != nil {
		return err
	}
	if proto.Unmarshal(data, m) != nil {
		return errDamaged // protobuf's own text says no more, and is unstable by design
	}
	return nil
}

type survey struct{ nodes, parts int }

func (s *survey) message(data []byte, message protoreflect.MessageDescriptor, depth int) error {
	if depth > maxMessageDepth {
		return fmt.Errorf("the file's graphs or types are nested more than %d deep", MaxGraphDepth)
	}
	if message.Name() == "NodeProto" {
		if s.nodes++; s.nodes > MaxNodes {
			return fmt.Errorf("the file has more than %d ops", MaxNodes)
		}
	}
	for len(data) > 0 {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			return errDamaged
		}
		field := data[:size]
		data = data[size:]
		if wireType != protowire.BytesType {
			continue
		}
		if s.parts++; s.parts > maxParts {
			return fmt.Errorf("the file has more than %d parts (ops, attributes, names and types)", maxParts)
		}
		if declared := message.Fields().ByNumber(number); declared != nil && declared.Message() != nil {
			_, _, tagSize := protowire.ConsumeTag(field)
			inner, _ := protowire.ConsumeBytes(field[tagSize:])
			if err := s.message(inner, declared.Message(), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
