//go:build manual && unix

package docs_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bbnode/configs"
	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func wantStatic(t *testing.T, binary string) {
	t.Helper()
	file, err := elf.Open(binary)
	must(t, err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Errorf("%s needs a dynamic loader", binary)
	}
}

// It needs root on amd64 Debian, with debootstrap, qemu-user and zip.
func TestRelease(t *testing.T) {
	blocks, source := ownBlocks(t, "operations.md"), clone(t)
	runShell(t, source, blocks[0], "DEBFULLNAME=A & B/C", "DEBEMAIL=builder@example.org")
	dist := filepath.Join(t.TempDir(), "dist")
	must(t, os.Rename(filepath.Join(source, "dist"), dist))
	must(t, os.RemoveAll(source))
	wantTexts(t, runShell(t, dist, "sha256sum --check SHA256SUMS; dpkg-deb --field bbnode_1.0.0_armhf.deb Maintainer"),
		"darwin_arm64.tar.gz: OK", "windows_amd64.zip: OK", "A & B/C <builder@example.org>")
	unpack := func(t *testing.T, arch string) {
		dir, name := t.TempDir(), "bbnode_1.0.0_linux_"+arch
		runShell(t, dir, `tar -xzf "$ARCHIVE"`, "ARCHIVE="+filepath.Join(dist, name+".tar.gz"))
		wantStatic(t, filepath.Join(dir, name, "bbnode"))
		t.Setenv("BBTEST_BINARY", filepath.Join(dir, name, "bbnode"))
	}

	t.Run("archive", func(t *testing.T) {
		unpack(t, "amd64")
		wantTexts(t, runShell(t, t.TempDir(), `bbnode version
			source <(bbnode completion bash)
			COMP_WORDS=(bbnode status --wat) COMP_CWORD=2; _bbnode; echo "completed ${COMPREPLY[*]}"`), "bbnode 1.0.0", "completed --watch")
		trainOnThreeMachines(t, digitsNetwork(t))
	})
	t.Run("a 32-bit client", func(t *testing.T) {
		h := nodetest.NewHost(t)
		server := h.Node("server", "--job", "fedavg.toml", "--test", configs.Test)
		join := []string{"--join", server.Invite(), "--data", configs.Train}
		h.Node("amd64", join...)
		unpack(t, "arm")
		emulated := *h
		emulated.Prefix = []string{"qemu-arm"}
		got, want := emulated.Node("arm", join...).Await(admin.Done), server.Await(admin.Done)
		if got.ModelSHA256 != want.ModelSHA256 || got.Metrics["train_loss"] == 0 || want.Metrics["test_accuracy"] < 0.9 {
			t.Errorf("the client ends with %+v, and the server with %+v", got, want)
		}
	})
	t.Run("package", func(t *testing.T) {
		h := nodetest.NewHost(t)
		h.Write("page.sh", blocks[1])
		h.Write("service.sh", pageText(t, "testdata/service.sh"))
		runShell(t, h.Dir, `root=$(mktemp -d -p /var/tmp) && trap 'rm -rf "$root"' EXIT && chmod 755 "$root"
			debootstrap --variant=minbase --include=iproute2,sudo,systemd "$(. /etc/os-release; echo "$VERSION_CODENAME")" "$root"
			install -m 644 ./* "$root/srv" && cp -r "$DIST" "$root/srv"
			unshare --mount --net --pid --fork --root="$root" --wd=/srv --mount-proc bash service.sh`, "DIST="+dist)
	})
}
