package handlers

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"
	"time"

	"stallwatch/internal/auth"
	"stallwatch/internal/demo"
	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/ingest"
	"stallwatch/views"
)

func (s *Server) upload(w http.ResponseWriter, r *http.Request) error {
	entry, isNew, err := s.receive(w, r)
	if err != nil {
		return err
	}
	status := http.StatusAccepted
	body := s.entryJSON(r, entry)
	if wait, _ := strconv.ParseBool(r.URL.Query().Get("wait")); wait {
		entry, err = s.Queue.Wait(r.Context(), entry.ID)
		if err != nil {
			return err
		}
		if limit.WasExceeded(entry.Error) {
			return sendJSON(w, http.StatusRequestEntityTooLarge, s.entryJSON(r, entry))
		}
		if entry.Status == catalog.Failed {
			return sendJSON(w, http.StatusUnprocessableEntity, s.entryJSON(r, entry))
		}
		body, err = s.reportJSON(r, entry)
		if err != nil {
			return err
		}
		status = http.StatusCreated
	}
	if !isNew {
		status = http.StatusOK
		body.WasKnown = true
	}
	return sendJSON(w, status, body)
}

// uploadForm serves a browser without JavaScript.
func (s *Server) uploadForm(w http.ResponseWriter, r *http.Request) error {
	entry, isNew, err := s.receive(w, r)
	if err != nil {
		return err
	}
	if !isNew {
		return goTo(w, r, views.KnownUploadPath(entry.ID))
	}
	return goTo(w, r, views.ReportPath(entry.ID))
}

func (s *Server) uploadSample(w http.ResponseWriter, r *http.Request) error {
	bundle, err := demo.Bundle()
	if err != nil {
		return err
	}
	entry, _, err := s.Queue.Submit(r.Context(), ingest.Upload{Name: demo.Name, By: auth.From(r.Context()).Name, Body: bytes.NewReader(bundle)})
	if err != nil {
		return err
	}
	return goTo(w, r, views.ReportPath(entry.ID))
}

// receive streams a raw or multipart body into the queue. It must not touch r.Form, which would consume the body.
func (s *Server) receive(w http.ResponseWriter, r *http.Request) (entry catalog.Entry, isNew bool, err error) {
	if r.ContentLength > s.MaxUpload {
		return entry, false, uploadTooLarge(s.MaxUpload)
	}
	// An upload that cannot fit is refused before it takes the room that running jobs need.
	if free, isKnown := s.Queue.Room(); isKnown && r.ContentLength > free {
		return entry, false, fault.New(fault.DiskFull, "the server's disk is too full: the upload has %s, and %s are free", figure.Bytes(r.ContentLength), figure.Bytes(free))
	}
	r.Body = http.MaxBytesReader(w, r.Body, s.MaxUpload)
	query := r.URL.Query()
	upload := ingest.Upload{Name: query.Get("name"), FileName: query.Get("filename"), Tags: query["tag"], By: auth.From(r.Context()).Name, Body: r.Body}
	upload.Measured, err = measuredAt(query.Get("measured_at"))
	if err != nil {
		return entry, false, err
	}
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType == "multipart/form-data" {
		if err := findFile(r, &upload); err != nil {
			return entry, false, brokenBody(err)
		}
	}
	upload.Body = senderReader{upload.Body}
	upload.Baseline = query.Get("baseline")
	entry, isNew, err = s.Queue.Submit(r.Context(), upload)
	if err == nil && !isNew {
		entry, err = s.adoptBaseline(r, entry)
	}
	return entry, isNew, err
}

// measuredAt is the zero time for an empty text.
func measuredAt(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	// The plus of an offset arrives as a space if the sender did not escape it.
	measured, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil {
		return measured, fault.InField("measured_at", "measured_at is %q, and must be a time such as 2026-11-30T03:00:00Z", text)
	}
	return measured, nil
}

// findFile points an upload at the form's file, and takes a name and tags from before it.
func findFile(r *http.Request, upload *ingest.Upload) error {
	parts, err := r.MultipartReader()
	if err != nil {
		return err
	}
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return fault.New(fault.Invalid, `the form has no field "file"`)
		}
		if err != nil {
			return err
		}
		switch part.FormName() {
		case "file":
			upload.Body = io.MultiReader(part, noSecondFile{parts})
			upload.FileName = cmp.Or(upload.FileName, part.FileName())
			return nil
		case "name", "tag":
			value, err := io.ReadAll(io.LimitReader(part, 1<<10))
			switch {
			case err != nil:
				return err
			case part.FormName() == "name":
				upload.Name = cmp.Or(upload.Name, string(value))
			default:
				upload.Tags = append(upload.Tags, string(value))
			}
		}
	}
}

// noSecondFile ends an upload with an error if another file follows, which would otherwise be lost in silence.
type noSecondFile struct{ parts *multipart.Reader }

func (n noSecondFile) Read([]byte) (int, error) {
	for {
		part, err := n.parts.NextPart()
		if err != nil {
			return 0, err
		}
		if part.FileName() != "" {
			return 0, fault.New(fault.Invalid, "the form has more than one file; send each bundle by itself, or pack the files of one bundle as a tar or zip")
		}
	}
}

// senderReader marks the errors of reading a body as the sender's, unlike those of storing it.
type senderReader struct{ io.Reader }

func (r senderReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut
		err = brokenBody(err)
	}
	return n, err
}

// brokenBody keeps a more exact refusal inside err, and otherwise blames the transfer.
func brokenBody(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return uploadTooLarge(tooLarge.Limit)
	}
	return errors.Join(err, fault.New(fault.Invalid, "the upload did not arrive whole: %v", err))
}

func uploadTooLarge(most int64) error {
	return fault.New(fault.OverLimit, "the upload is over this server's limit of %s (--max-upload)", figure.Bytes(most))
}
