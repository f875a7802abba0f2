package admin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// The limits of a request's body, in bytes.
const (
	// MaxInput is the largest file for a host input; a request has room for it in base64.
	MaxInput   = 256_000_000
	maxRequest = 384 << 20
	maxJob     = 1<<31 - 1
)

// Handler serves the admin API of a node. An error is the status 400 with {"error": TEXT}.
func Handler(n Node) *http.ServeMux {
	s := server{n}
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (any, error){
		"GET /v1/status":         s.status,
		"GET /v1/peers":          func(*http.Request) (any, error) { return orEmpty(n.Peers()), nil },
		"GET /v1/history":        s.history,
		"GET /v1/program":        func(*http.Request) (any, error) { return OutlineOf(n.Program()), nil },
		"GET /v1/resources":      resources,
		"POST /v1/invite":        s.invite,
		"POST /v1/revoke":        s.revoke,
		"POST /v1/update":        s.update,
		"POST /v1/invoke/{port}": s.invoke,
		"POST /v1/stop":          func(*http.Request) (any, error) { n.Stop(); return struct{}{}, nil },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			result, err := answer(r)
			respond(w, result, err)
		})
	}
	mux.HandleFunc("GET /v1/events", s.events)
	mux.HandleFunc("GET /v1/export", s.export)
	return mux
}

type server struct{ node Node }

func respond(w http.ResponseWriter, result any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		result = failure{err.Error()}
	}
	_ = json.NewEncoder(w).Encode(result) // the client has gone
}

// orEmpty makes a list that JSON shows as [] and not null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// decode takes an empty body for an empty object.
func decode(r *http.Request, into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxRequest))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading the request (of at most %d MiB): %w", maxRequest>>20, err)
	}
	return nil
}

func (s server) status(r *http.Request) (any, error) {
	if state := r.FormValue("wait"); state != "" {
		if err := s.node.Await(r.Context(), state); err != nil {
			return nil, err
		}
	}
	status := s.node.Status()
	if r.FormValue("hash") != "false" {
		status.ModelSHA256 = s.node.ModelHash()
	}
	return status, nil
}

func (s server) history(r *http.Request) (any, error) {
	from, err := firstWanted(r)
	if err != nil {
		return nil, err
	}
	rounds, err := s.node.History()
	return slices.DeleteFunc(orEmpty(rounds), func(round Round) bool { return round.Round < from }), err
}

// firstWanted is the number of the round or event at which a list is to begin.
func firstWanted(r *http.Request) (int64, error) {
	from, err := strconv.ParseUint(cmp.Or(r.FormValue("from"), "0"), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("from must be a whole number, not %q", r.FormValue("from"))
	}
	return int64(from), nil
}

func (s server) invite(r *http.Request) (any, error) {
	var request inviteRequest
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	valid := DefaultValidity
	if request.Seconds != nil {
		valid = time.Duration(*request.Seconds * float64(time.Second))
	}
	return s.node.Invite(request.Class, valid)
}

func (s server) revoke(r *http.Request) (any, error) {
	var request revokeRequest
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	out, err := s.node.Revoke(request.Target)
	return orEmpty(out), err
}

func (s server) update(r *http.Request) (any, error) {
	if r.ContentLength < 0 || r.ContentLength > maxJob {
		return nil, fmt.Errorf("an update needs a Content-Length of at most %d bytes", maxJob)
	}
	job := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, job); err != nil {
		return nil, fmt.Errorf("reading the job: %w", err)
	}
	return s.node.Update(r.Context(), job, r.URL.Query().Get("allow_data_export") == "true")
}

func (s server) invoke(r *http.Request) (any, error) {
	inputs, err := inputsOf(r)
	if err != nil {
		return nil, err
	}
	port, status := r.PathValue("port"), s.node.Status()
	fields, err := fieldsOf(s.node.Program(), status.Class, port, inputs)
	if err != nil {
		return nil, err
	}
	outputs, err := s.node.Invoke(r.Context(), port, fields)
	if err != nil {
		return nil, err
	}
	names := NamesOf(status.PeerID, status.Name, s.node.Peers())
	result := map[string]any{}
	for name, value := range outputs {
		result[name] = Plain(value, names)
	}
	return result, nil
}

// events writes a line of JSON for each event.
func (s server) events(w http.ResponseWriter, r *http.Request) {
	from, err := firstWanted(r)
	if err != nil {
		respond(w, nil, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	encoder, stream := json.NewEncoder(w), http.NewResponseController(w)
	for event := range s.node.Events(r.Context(), r.FormValue("follow") == "true") {
		if event.Sequence >= uint64(from) && (encoder.Encode(event) != nil || stream.Flush() != nil) {
			return
		}
	}
}

func (s server) export(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/octet-stream")
	body := &watchedWriter{Writer: w}
	err := s.node.Export(body, r.FormValue("slot"), cmp.Or(r.FormValue("format"), "onnx"))
	if err != nil && body.written {
		panic(http.ErrAbortHandler) // the client must not take half a file for a whole one
	}
	if err != nil {
		respond(w, nil, err)
	}
}

type watchedWriter struct {
	io.Writer
	written bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.written = true
	return w.Writer.Write(p)
}
