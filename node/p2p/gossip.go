package p2p

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"bbnode/node/p2p/internal/pb"
)

// One topic serves every swarm, since the gate keeps swarms apart.
const topicName = "bbnode/members"

// gossip carries news to the members that have no link to its source. It may lose any message.
type gossip struct {
	topic  *pubsub.Topic
	outbox chan *pb.News
}

// newGossip joins the topic. Messages have no author or signature of GossipSub's: announcements
// carry their own, since links and lists pass them on too.
func newGossip(ctx context.Context, gated host.Host, onMessage pubsub.ValidatorEx) (*gossip, error) {
	params := pubsub.DefaultGossipSubParams()
	params.D, params.Dlo, params.Dhi, params.Dscore, params.Dout, params.Dlazy = 4, 3, 6, 2, 1, 2
	router, err := pubsub.NewGossipSub(ctx, gated,
		pubsub.WithGossipSubParams(params),
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(func(m *pubsubpb.Message) string {
			sum := sha256.Sum256(m.Data)
			return string(sum[:16])
		}),
		pubsub.WithSubscriptionFilter(pubsub.NewAllowlistSubscriptionFilter(topicName)),
		pubsub.WithMaxMessageSize(maxGossip),
		pubsub.WithPeerOutboundQueueSize(queuedPublications),
		pubsub.WithValidateQueueSize(queuedPublications),
		pubsub.WithLogger(slog.New(slog.DiscardHandler)),
	)
	g := &gossip{outbox: make(chan *pb.News, queuedPublications)}
	if err == nil {
		err = router.RegisterTopicValidator(topicName, onMessage, pubsub.WithValidatorInline(true))
	}
	if err == nil {
		g.topic, err = router.Join(topicName)
	}
	if err == nil {
		_, err = g.topic.Relay() // the validator takes the news, so no subscription is needed
	}
	if err != nil {
		return nil, fmt.Errorf("starting GossipSub: %w", err)
	}
	return g, nil
}

// offer publishes news without waiting.
func (g *gossip) offer(news *pb.News) {
	select {
	case g.outbox <- news:
	default:
	}
}

func (s *Swarm) publishLoop() {
	for {
		news, ok := receive(s, s.gossip.outbox)
		if !ok {
			return
		}
		data, err := proto.Marshal(news)
		if err == nil {
			err = s.gossip.topic.Publish(s.ctx, data)
		}
		if err != nil {
			s.config.Log.Debug("publishing failed", "error", err)
		}
	}
}

// onGossip takes in a message and says whether to pass it on. One that a link has overtaken is
// passed on all the same, for those who have no such link.
func (s *Swarm) onGossip(_ context.Context, from peer.ID, m *pubsub.Message) pubsub.ValidationResult {
	if from == s.key.ID() {
		return pubsub.ValidationAccept
	}
	news := new(pb.News)
	var entries []entry
	err := proto.Unmarshal(m.Data, news)
	if err == nil {
		entries, err = s.verifyEntries(news.Entries)
	}
	if err != nil {
		s.CutOff(from, fmt.Errorf("%w: %w", errBadFrame, err))
		return pubsub.ValidationReject
	}
	if len(entries)+len(news.Doubts) == 0 {
		return pubsub.ValidationIgnore
	}
	s.update(func() { s.onNews(nil, entries, news.Doubts) })
	if len(entries) < len(news.Entries) {
		return pubsub.ValidationIgnore // an entry in this node's name was not verified
	}
	return pubsub.ValidationAccept
}
