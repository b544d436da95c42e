package actors

import (
	"cmp"
	"slices"

	"github.com/retrysim/retrysim/actors/internal/check"
	"github.com/retrysim/retrysim/netsim"
	"github.com/retrysim/retrysim/policies"
)

func (s *System) validateFault(f *Fault) error {
	if err := cmp.Or(
		check.That(f.Kind != "", "kind", "missing; say what goes wrong, as in kind: down"),
		check.Word("kind", f.Kind, FaultDown, FaultFlaky, FaultErrors, FaultStall, FaultSlow, FaultCrash, FaultPartition, FaultSpike),
	); err != nil {
		return err
	}
	is := func(kinds ...FaultKind) bool { return slices.Contains(kinds, f.Kind) }
	for _, key := range [...]struct {
		name           string
		given, belongs bool
	}{
		{"for", f.For != 0, !is(FaultFlaky)},
		{"replica", f.Replica != nil, !is(FaultSpike)},
		{"next", f.Next != 0, is(FaultFlaky)},
		{"within", f.Within != 0, is(FaultFlaky)},
		{"share", f.Share != 0, is(FaultErrors)},
		{"status", f.Status != 0, is(FaultErrors)},
		{"retry_after", f.RetryAfter != 0, is(FaultErrors)},
		{"factor", f.Factor != 0, is(FaultSlow, FaultSpike)},
		{"direction", f.Direction != "", is(FaultPartition)},
	} {
		if key.given && !key.belongs {
			return check.Problem(key.name, "does not belong to a fault of kind %s; remove it, or change the kind", f.Kind)
		}
	}
	err := cmp.Or(
		s.validateFaultTarget(f),
		check.Duration("at", f.At, 0),
		check.That(f.For != 0 || is(FaultFlaky), "for", "missing; say how long the fault lasts, as in for: 5s"),
		check.Duration("for", f.For, 0),
		check.That(f.Next > 0 || !is(FaultFlaky), "next", "missing; say how many requests fail, as in next: 3"),
		check.Duration("within", f.Within, 0),
		check.That(f.Status == 0 || f.Status >= 400 && f.Status <= 599, "status", "must be an HTTP error status, from 400 to 599"),
		check.Duration("retry_after", f.RetryAfter, 0),
		check.That(f.Factor != 0 || !is(FaultSlow, FaultSpike), "factor", "missing; say by how many times, as in factor: 10"),
		check.That(f.Factor == 0 || f.Factor >= 1e-6 && f.Factor <= 1e6, "factor", "must be from 0.000001 to 1,000,000"),
		check.Word("direction", f.Direction, netsim.Requests, netsim.Replies, netsim.Both),
	)
	if f.Share == policies.Zero {
		return err
	}
	return cmp.Or(err, check.Share("share", f.Share))
}

func (s *System) validateFaultTarget(f *Fault) error {
	if f.Kind == FaultSpike {
		return validateTarget(f.Target, "client group", s.Clients)
	}
	service, ok := s.Services[f.Target]
	if !ok {
		if _, client := s.Clients[f.Target]; client {
			return check.Problem("target", "%q is a client group, which only a spike can target; name a service", f.Target)
		}
		return validateTarget(f.Target, "service", s.Services)
	}
	if replicas := max(service.Replicas, 1); f.Replica != nil && (*f.Replica < 0 || *f.Replica >= replicas) {
		return check.Problem("replica", "%s has replicas: %d, counted from 0, so it must be from 0 to %d", f.Target, replicas, replicas-1)
	}
	return nil
}
