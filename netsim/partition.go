package netsim

// A Direction is the way that messages travel, seen from a service.
type Direction string

// The directions. The empty one means Both.
const (
	Requests Direction = "requests"
	Replies  Direction = "replies"
	Both     Direction = "both"
)

// A Partition tracks the cuts around one endpoint. Cuts may overlap: a
// direction stays cut until each has healed. The zero value cuts nothing.
type Partition struct{ requests, replies int }

// Cut starts losing messages in direction d.
func (p *Partition) Cut(d Direction) { p.change(d, 1) }

// Heal undoes one Cut.
func (p *Partition) Heal(d Direction) { p.change(d, -1) }

// LosesRequests reports whether a request sent now is lost.
func (p *Partition) LosesRequests() bool { return p.requests > 0 }

// LosesReplies reports whether a reply sent now is lost.
func (p *Partition) LosesReplies() bool { return p.replies > 0 }

func (p *Partition) change(d Direction, by int) {
	if d != Replies {
		p.requests += by
	}
	if d != Requests {
		p.replies += by
	}
}
