package manifest

import (
	"cmp"
	"encoding/base64"
	"regexp"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
)

// unitsPerSecond is that of a column of time spans. Parquet sees only integers, so its writers note the unit beside them.
func unitsPerSecond(file *parquet.File, column string) float64 {
	arrow, _ := file.Lookup("ARROW:schema")
	pandas, _ := file.Lookup("pandas")
	return cmp.Or(arrowUnit(arrow, column), pandasUnit(pandas, column), 1)
}

// pandasUnit gives 0 unless the column is a timedelta in a unit finer than seconds.
func pandasUnit(metadata, column string) float64 {
	field := regexp.MustCompile(`"field_name": ?` + regexp.QuoteMeta(`"`+column+`"`) + `[^{}]*"timedelta64\[(\w+)\]"`)
	m := field.FindStringSubmatch(metadata)
	if m == nil {
		return 0
	}
	return pandasUnits[m[1]]
}

var (
	pandasUnits = map[string]float64{"ms": 1e3, "us": 1e6, "ns": 1e9}
	// arrowUnits are in the order of Arrow's TimeUnit.
	arrowUnits = [...]float64{1, 1e3, 1e6, 1e9}
)

// These are the slots of fields in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	slotMessageHeader = 8
	slotSchemaFields  = 6
	slotFieldName     = 4
	slotFieldKind     = 8
	slotFieldType     = 10
	slotDurationUnit  = 4
)

// arrowUnit gives 0 unless the column is a Duration in a sound schema.
func arrowUnit(encoded, column string) float64 {
	const (
		messageStart = 8 // after a marker and a length
		kindDuration = 18
		defaultUnit  = 1 // milliseconds
	)
	// FlatBuffers are not validated, so a damaged or missing schema is a read out of bounds.
	defer recoverAs(new(error))
	message, _ := base64.StdEncoding.DecodeString(encoded)
	tableAt := func(pointer flatbuffers.UOffsetT) *flatbuffers.Table {
		return &flatbuffers.Table{Bytes: message, Pos: pointer + flatbuffers.GetUOffsetT(message[pointer:])}
	}
	offsetOf := func(t *flatbuffers.Table, slot flatbuffers.VOffsetT) flatbuffers.UOffsetT {
		return flatbuffers.UOffsetT(t.Offset(slot))
	}
	root := tableAt(messageStart)
	schema := tableAt(root.Pos + offsetOf(root, slotMessageHeader))
	fields := offsetOf(schema, slotSchemaFields)
	for i := range schema.VectorLen(fields) {
		field := tableAt(schema.Vector(fields) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
		if field.GetByteSlot(slotFieldKind, 0) != kindDuration {
			continue
		}
		if field.String(field.Pos+offsetOf(field, slotFieldName)) == column {
			duration := tableAt(field.Pos + offsetOf(field, slotFieldType))
			return arrowUnits[duration.GetInt16Slot(slotDurationUnit, defaultUnit)]
		}
	}
	return 0
}
