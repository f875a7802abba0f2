// Package onnx has the protobuf messages of an ONNX file, as far as bbnode uses them. Fields that
// are not declared here are kept when a message is read and written again.
//
// Most callers want ir.Decode and ir.Encode instead.
package onnx

//go:generate protoc -I ../.. --go_out=../.. --go_opt=paths=source_relative ir/onnx/onnx.proto
