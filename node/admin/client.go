package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"time"

	"bbnode/ir"
)

// redialPause is how often [Client.Await] looks for a daemon that has not started yet.
const redialPause = 20 * time.Millisecond

// ErrNoDaemon is wrapped by the error of a call that found no daemon on the state folder.
var ErrNoDaemon = errors.New("no daemon runs on the state folder")

// Client calls the daemon of one state folder. It is safe for concurrent use.
type Client struct{ http *http.Client }

// NewClient connects to nothing before its first call.
func NewClient(dir string) *Client {
	connect := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := dial(ctx, dir)
		switch {
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("the state folder %s belongs to another user; run this command as the daemon's user", dir)
		case err != nil && ctx.Err() == nil:
			return nil, fmt.Errorf("%w %s; start one with `bbnode run`, or name another folder with --state", ErrNoDaemon, dir)
		}
		return conn, err
	}
	return &Client{&http.Client{Transport: &http.Transport{DialContext: connect, DisableKeepAlives: true}}}
}

// Transport sends HTTP requests to the daemon, whatever their host.
func (c *Client) Transport() http.RoundTripper { return c.http.Transport }

// payload is the body of a request.
type payload struct {
	content     []byte
	contentType string
}

// open gives the body of a successful response. That of the request may be nil.
func (c *Client) open(ctx context.Context, method, path string, body *payload) (io.ReadCloser, error) {
	body = cmp.Or(body, &payload{})
	request, err := http.NewRequestWithContext(ctx, method, "http://bbnode/v1/"+path, bytes.NewReader(body.content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", body.contentType)
	response, err := c.http.Do(request)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the daemon stopped before it answered")
	}
	if err != nil {
		return nil, errors.Unwrap(err) // the URL means nothing to a user
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var failed failure
	if json.NewDecoder(response.Body).Decode(&failed) != nil {
		return nil, fmt.Errorf("the daemon answered %q; is it another version of bbnode?", response.Status)
	}
	return nil, errors.New(failed.Error)
}

func call[T any](ctx context.Context, c *Client, method, path string, body *payload) (result T, err error) {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer response.Close()
	err = json.NewDecoder(response).Decode(&result)
	return result, err
}

func post[T any](ctx context.Context, c *Client, path string, request any) (result T, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	return call[T](ctx, c, http.MethodPost, path, &payload{body, "application/json"})
}

// Status is the node's status, with the hash of its model.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "status", nil)
}

// Glance is [Client.Status] without the hash, for those that ask often.
func (c *Client) Glance(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "status?hash=false", nil)
}

// Await gives the status once the node is in that state, or has failed. It waits for a daemon
// that has not started yet too.
func (c *Client) Await(ctx context.Context, state string) (Status, error) {
	for {
		status, err := call[Status](ctx, c, http.MethodGet, "status?wait="+url.QueryEscape(state), nil)
		if !errors.Is(err, ErrNoDaemon) {
			return status, err
		}
		select {
		case <-ctx.Done():
			return status, err
		case <-time.After(redialPause):
		}
	}
}

// Peers lists the other known members.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) {
	return call[[]Peer](ctx, c, http.MethodGet, "peers", nil)
}

// History gives the finished rounds in order.
func (c *Client) History(ctx context.Context) ([]Round, error) {
	return call[[]Round](ctx, c, http.MethodGet, "history", nil)
}

// Events calls each for the recent events, and with follow for all later ones, until it returns an
// error, ctx ends or the node stops.
func (c *Client) Events(ctx context.Context, follow bool, each func(Event) error) error {
	body, err := c.open(ctx, http.MethodGet, fmt.Sprint("events?follow=", follow), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	decoder := json.NewDecoder(body)
	decoder.UseNumber()
	for {
		var event Event
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the daemon's events: %w", err)
		}
		if err := each(event); err != nil {
			return err
		}
	}
}

// Export writes a slot of the node as "onnx" or "safetensors". The empty slot is the job's result.
func (c *Client) Export(ctx context.Context, w io.Writer, slot, format string) error {
	body, err := c.open(ctx, http.MethodGet, "export?"+url.Values{"slot": {slot}, "format": {format}}.Encode(), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

// Invoke feeds a host input, and gives the outputs by name, as [Plain] shows them.
func (c *Client) Invoke(ctx context.Context, port string, inputs map[string]Input) (map[string]json.RawMessage, error) {
	form, err := formOf(inputs)
	if err != nil {
		return nil, err
	}
	return call[map[string]json.RawMessage](ctx, c, http.MethodPost, "invoke/"+url.PathEscape(port), form)
}

// Invite makes a ticket that is valid for so long, or for ever if that is 0. The empty class
// stands for the one that holds data.
func (c *Client) Invite(ctx context.Context, class string, valid time.Duration) (Invitation, error) {
	return post[Invitation](ctx, c, "invite", inviteRequest{class, new(valid.Seconds())})
}

// Revoke puts out a member, given by id or name, or all holders of a ticket.
func (c *Client) Revoke(ctx context.Context, target string) ([]ir.PeerID, error) {
	return post[[]ir.PeerID](ctx, c, "revoke", revokeRequest{target})
}

// Update replaces the swarm's job with the one of that byte form.
func (c *Client) Update(ctx context.Context, job []byte, allowDataExport bool) (Updated, error) {
	return call[Updated](ctx, c, http.MethodPost, fmt.Sprint("update?allow_data_export=", allowDataExport), &payload{job, "application/x-tar"})
}

// Stop returns once the daemon has let go of its state folder.
func (c *Client) Stop(ctx context.Context) error {
	_, err := post[struct{}](ctx, c, "stop", nil)
	return err
}
