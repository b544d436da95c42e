package host

import (
	"context"
	"fmt"
	"net/http/httptrace"
	"runtime"
)

// offline returns a context with which net/http's own transport sends nothing. Such
// a request would be missing from every verdict, and might reach a real service.
func (d *driver) offline() context.Context {
	return httptrace.WithClientTrace(context.Background(), &httptrace.ClientTrace{GetConn: func(address string) {
		d.fail(fmt.Errorf("hosted code asked for a real connection to %s; every HTTP client must use Env.Transport or a fake%s", address, here()))
		runtime.Goexit() // a hook cannot refuse, and the dial that follows it ignores the context
	}})
}
