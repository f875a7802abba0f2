package table

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// parquetType is the way to read a column. The zero value is for one that cannot be used.
type parquetType struct {
	isText bool
	number func(parquet.Value) float64
	// plain, if set, reads the same numbers straight from a page's data.
	plain func(*encoding.Values) converter
}

// converter fills out with the next numbers of a page.
type converter func(out []float64)

func plainType[T int32 | uint32 | int64 | uint64 | float32 | float64](one func(parquet.Value) T, all func(*encoding.Values) []T) parquetType {
	return parquetType{
		number: func(v parquet.Value) float64 { return float64(one(v)) },
		plain: func(data *encoding.Values) converter {
			values := all(data)
			return func(out []float64) {
				for i, v := range values[:len(out):len(values)] {
					out[i] = float64(v)
				}
				values = values[len(out):]
			}
		},
	}
}

func typeOf(t parquet.Type) parquetType {
	var meaning any
	if logical := t.LogicalType(); logical != nil {
		meaning = logical.Value
	}
	switch meaning := meaning.(type) {
	case *format.DecimalType:
		return parquetType{number: func(v parquet.Value) float64 { return decimal(v, meaning.Scale) }}
	case *format.Float16Type:
		return parquetType{number: func(v parquet.Value) float64 {
			return float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32())
		}}
	case *format.IntType:
		if !meaning.IsSigned && t.Kind() == parquet.Int32 {
			return plainType(parquet.Value.Uint32, (*encoding.Values).Uint32)
		} else if !meaning.IsSigned {
			return plainType(parquet.Value.Uint64, (*encoding.Values).Uint64)
		}
	case *format.NullType:
		return parquetType{isText: true}
	case nil, *format.StringType, *format.EnumType:
	default:
		return parquetType{} // such as dates and times, whose units differ from site to site
	}
	switch t.Kind() {
	case parquet.Boolean:
		return parquetType{number: func(v parquet.Value) float64 { return float64(v.Byte()) }}
	case parquet.Int32:
		return plainType(parquet.Value.Int32, (*encoding.Values).Int32)
	case parquet.Int64:
		return plainType(parquet.Value.Int64, (*encoding.Values).Int64)
	case parquet.Float:
		return plainType(parquet.Value.Float, (*encoding.Values).Float)
	case parquet.Double:
		return plainType(parquet.Value.Double, (*encoding.Values).Double)
	}
	return parquetType{isText: t.Kind() == parquet.ByteArray}
}

func decimal(v parquet.Value, scale int32) float64 {
	whole := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		whole.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		whole.SetInt64(v.Int64())
	default: // two's complement, big-endian
		b := v.ByteArray()
		if whole.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	f, _ := strconv.ParseFloat(fmt.Sprintf("%ve%d", whole, -scale), 64) // too large gives infinity
	return f
}
