package p2p_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"bbnode/node/p2p"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	open := func(name string) *p2p.Swarm {
		s, err := p2p.Open(p2p.Config{Identity: p2p.NewIdentity(), Name: name, Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
		check(err)
		return s
	}
	var edgeHash [32]byte // each node gets this by compiling the job

	founder := open("hub")
	defer founder.Close()
	check(founder.Found("server"))
	job, err := founder.Sign("digest", []byte("the job"))
	check(err)
	check(founder.Run(job, edgeHash, 1))
	ticket, _, err := founder.Invite("client", time.Hour)
	check(err)

	joiner := open("site")
	defer joiner.Close()
	job, err = joiner.Join(context.Background(), ticket)
	check(err)
	check(joiner.Run(job, edgeHash, 1))
	<-joiner.Ready()
	member := joiner.View()[0]
	fmt.Printf("a %s has %q, and sees the %s %s\n", joiner.Class(), job.Data, member.Class, member.Name)
	// Output: a client has "the job", and sees the server hub
}
