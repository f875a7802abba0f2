package main

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
	"bbnode/store"
)

// What the folder of testdata/state-format1.zip holds; see testdata/README.md.
const (
	keptPeer   = "12D3KooWECarKX4UBZJZKw37Xmpa8SPkXMNAbGXxxjCusCaSzKFw"
	keptModel  = "d25264b1e0e614250499b4272343560c2bb81f284b02642c7fe953abf976cfb3"
	keptRound  = 19
	keptRounds = 60
)

// unpackFolder makes the kept state folder that of the node with this name.
func unpackFolder(h *nodetest.Host, name string) string {
	h.T.Helper()
	archive, err := zip.OpenReader("testdata/state-format1.zip")
	if err == nil {
		err = errors.Join(os.CopyFS(h.Path(name), archive), archive.Close())
	}
	if err != nil {
		h.T.Fatal(err)
	}
	return h.Path(name)
}

func TestAFolderOfFormat1ResumesAndFinishes(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	state := unpackFolder(h, "kept")
	h.Run("export", "--state", state, "--out", "kept.safetensors").Want(0)
	if got := digest(h.Read("kept.safetensors")); got != keptModel {
		t.Errorf("the model that it holds has the digest %s", got)
	}

	n := h.Node("kept", "--data", train, "--test", test)
	final := n.Await(admin.Done)
	if final.PeerID != keptPeer || final.SavedRound != keptRounds || final.Metrics["test_accuracy"] < 0.9 {
		t.Errorf("it ends with %+v", final)
	}
	history, err := n.Client.History(t.Context())
	if err != nil || len(history) != keptRounds {
		t.Fatalf("the history has %d rounds: %v", len(history), err)
	}
	for _, event := range eventsOf(t, n) {
		if event.Kind == "round" && event.Round <= keptRound {
			t.Errorf("round %d was run again", event.Round)
		}
	}
	n.Invite("--class", "relay") // it is still the owner
	n.Command("export", "--out", "final.safetensors").Want(0)
	if distance(h, "kept.safetensors", "final.safetensors") == 0 {
		t.Error("the model has not changed")
	}
}

func eventsOf(t *testing.T, n *nodetest.Node) (events []admin.Event) {
	t.Helper()
	err := n.Client.Events(t.Context(), false, func(event admin.Event) error {
		events = append(events, event)
		return nil
	})
	if err != nil || len(events) < keptRounds-keptRound {
		t.Fatalf("there are %d events: %v", len(events), err)
	}
	return events
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func TestAFolderOfANewerFormatIsRefusedByName(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	state := unpackFolder(h, "newer")
	db, err := badger.Open(badger.DefaultOptions(filepath.Join(state, "db")).
		WithMemTableSize(8 << 20).WithValueLogFileSize(1 << 20).WithCompression(options.None).WithLogger(nil))
	if err == nil {
		raise := func(txn *badger.Txn) error { return txn.Set([]byte("format"), []byte(strconv.Itoa(store.Format+1))) }
		err = errors.Join(db.Update(raise), db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	want := []string{state, fmt.Sprint("a newer bbnode wrote it, in format ", store.Format+1), fmt.Sprint("up to format ", store.Format)}
	h.Node("newer", "--data", train).Wait().Want(1, want...)
	h.Run("export", "--state", state, "--out", "model.onnx").Want(1, want...)
	h.Run("history", "--state", state).Want(1, want...)
	wantAbsent(h, "model.onnx")
}
