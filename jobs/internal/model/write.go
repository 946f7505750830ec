package model

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/jobs/internal/output"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/stages"
)

// Write stores a model whose features are in memory. The same model always gives the same bytes.
func (m *Model) Write(out io.Writer) (err error) {
	manifest, reference := m.Manifest, m.reference
	manifest.Format, manifest.Layout = Format, layoutOf(reference.Matrix)
	if manifest.Stages, err = stages.Save(reference.History); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(manifest, "", " ")
	if err != nil {
		return fmt.Errorf("describing the model: %w", err)
	}
	// The order is fixed, so that a reader need not go by names that users chose.
	label, _ := reference.First(pipeline.Label)
	columns := []pipeline.Column{pipeline.NewColumn("row", reference.Rows), reference.Column(label).Renamed("label")}
	if !m.Labels.Regression() {
		columns[1] = m.Labels.PerRow().Renamed("label")
	}
	for i, id := range reference.With(pipeline.ID) {
		columns = append(columns, reference.Column(id).Renamed(fmt.Sprint("id", i)))
	}
	for i, f := range storedFields(reference.Dataset) {
		columns = append(columns, reference.Column(f).Renamed(fmt.Sprint("column", i)))
	}
	rowBytes := int64(1)
	for _, c := range columns {
		rowBytes += arrays.RowBytes(c.Data)
	}
	table := bytes.NewBuffer(bulk.Make[byte](1<<12 + int(rowBytes)*reference.Len())[:0])
	if err := output.WriteWhole(table, tableio.Arrow, pipeline.NewTable(columns...)); err != nil {
		return err
	}
	archive := zip.NewWriter(out)
	err = cmp.Or(store(archive, manifestName, encoded), store(archive, columnsName, table.Bytes()))
	if m.centers != nil && err == nil {
		err = store(archive, centersName, manifest.centersLayout().blockHeader(0), cells(m.centers))
	}
	for block := 0; block < manifest.Layout.blocks() && err == nil; block++ {
		err = store(archive, blockName(block), manifest.Layout.blockHeader(block), cells(reference.Matrix.Slice(manifest.Layout.span(block))))
	}
	if err != nil {
		return err
	}
	return archive.Close()
}

// store adds an uncompressed member, with its checksum and size ahead of its content.
func store(archive *zip.Writer, name string, pieces ...[]byte) error {
	const earliestDate, baseVersion = 1<<5 | 1, 20 // 1 January 1980; ZIP 2.0
	//nolint:staticcheck // CreateRaw reads only the old date field
	header := &zip.FileHeader{Name: name, Method: zip.Store, ModifiedDate: earliestDate, CreatorVersion: baseVersion, ReaderVersion: baseVersion}
	for _, piece := range pieces {
		header.CRC32 = crc32.Update(header.CRC32, crc32.IEEETable, piece)
		header.UncompressedSize64 += uint64(len(piece))
	}
	header.CompressedSize64 = header.UncompressedSize64
	member, err := archive.CreateRaw(header)
	for i := 0; i < len(pieces) && err == nil; i++ {
		_, err = member.Write(pieces[i])
	}
	return err
}
