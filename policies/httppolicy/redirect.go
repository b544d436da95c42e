package httppolicy

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/retrysim/retrysim/policies"
)

// An earlierWrite is a request that may have had an effect, and whose redirect
// http.Client is now following. The zero value means that there was none.
type earlierWrite struct {
	sent bool
	key  string
}

func findEarlierWrite(req *http.Request) earlierWrite {
	for req.Response != nil && req.Response.Request != nil {
		if req = req.Response.Request; !onlyReads(req.Method) {
			return earlierWrite{sent: true, key: ownKey(req.Header)}
		}
	}
	return earlierWrite{}
}

// amend keeps a later hop's error from saying that nothing happened.
func (w earlierWrite) amend(err error) error {
	e, ok := errors.AsType[*policies.Error](err)
	if !ok || !w.sent {
		return err
	}
	amended := *e // a hook may have kept e
	amended.MayHaveRun, amended.Key = true, cmp.Or(e.Key, w.key)
	return &amended
}
