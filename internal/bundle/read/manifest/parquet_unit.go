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

func pandasUnit(metadata, column string) float64 {
	m := regexp.MustCompile(`"field_name": ?` + regexp.QuoteMeta(`"`+column+`"`) + `[^{}]*"timedelta64\[(\w+)\]"`).FindStringSubmatch(metadata)
	if m == nil {
		return 0
	}
	return map[string]float64{"ms": 1e3, "us": 1e6, "ns": 1e9}[m[1]]
}

// arrowUnit gives 0 unless the column is a Duration in a sound schema.
func arrowUnit(encoded, column string) float64 {
	// These are places in the tables of Arrow's Message.fbs and Schema.fbs.
	const messageHeader, schemaFields, fieldName, fieldKind, fieldType, durationUnit = 8, 6, 4, 8, 10, 4
	const prefix, duration, milliseconds = 8, 18, 1
	defer recoverAs(new(error))
	message, _ := base64.StdEncoding.DecodeString(encoded) // what it lacks fails below
	at := func(place flatbuffers.UOffsetT) *flatbuffers.Table {
		return &flatbuffers.Table{Bytes: message, Pos: place + flatbuffers.GetUOffsetT(message[place:])}
	}
	slot := func(t *flatbuffers.Table, slot flatbuffers.VOffsetT) flatbuffers.UOffsetT {
		return flatbuffers.UOffsetT(t.Offset(slot))
	}
	root := at(prefix)
	schema := at(root.Pos + slot(root, messageHeader))
	for i := range schema.VectorLen(slot(schema, schemaFields)) {
		field := at(schema.Vector(slot(schema, schemaFields)) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
		if field.GetByteSlot(fieldKind, 0) == duration && field.String(field.Pos+slot(field, fieldName)) == column {
			return [...]float64{1, 1e3, 1e6, 1e9}[at(field.Pos+slot(field, fieldType)).GetInt16Slot(durationUnit, milliseconds)]
		}
	}
	return 0
}
