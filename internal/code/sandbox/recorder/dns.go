package recorder

import (
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// Datagram records a UDP payload that was meant for dst. It returns the reply,
// or nil if there is none: only DNS is answered.
func (r *Recorder) Datagram(payload []byte, dst netip.AddrPort) []byte {
	var query dnsmessage.Message
	if dst.Port() != 53 || query.Unpack(payload) != nil || len(query.Questions) != 1 {
		r.record(Request{Protocol: UDP, Host: r.Host(dst.Addr()), Port: dst.Port(), Body: payload})
		return nil
	}
	question := query.Questions[0]
	name := strings.TrimSuffix(question.Name.String(), ".")
	// The body keeps the name's case, which an encoded secret depends on.
	r.record(Request{Protocol: DNS, Host: strings.ToLower(name), Body: append([]byte(name+"\n"), payload...)})

	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID:                 query.ID,
			Response:           true,
			RecursionDesired:   query.RecursionDesired,
			RecursionAvailable: true,
		},
		Questions: query.Questions,
	}
	if question.Type == dnsmessage.TypeA {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60},
			Body:   &dnsmessage.AResource{A: r.address(strings.ToLower(name)).As4()},
		}}
	}
	packed, err := reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}

// address gives each name an address of its own, so that a connection can be
// traced to the name in any protocol. 198.18.0.0/15 is reserved for tests of
// network devices (RFC 2544).
func (r *Recorder) address(name string) netip.Addr {
	r.mu.Lock()
	defer r.mu.Unlock()
	addr, ok := r.addresses[name]
	if !ok {
		n := len(r.addresses) + 1
		addr = netip.AddrFrom4([4]byte{198, 18 + byte(n>>16&1), byte(n >> 8), byte(n)})
		r.addresses[name], r.names[addr] = addr, name
	}
	return addr
}

// Host returns the name that resolved to addr, or else addr as text.
func (r *Recorder) Host(addr netip.Addr) string {
	addr = addr.Unmap()
	if addr.IsLoopback() || addr.IsUnspecified() {
		return "localhost"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if name, ok := r.names[addr]; ok {
		return name
	}
	return addr.String()
}
