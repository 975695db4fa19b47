# From the top of the checkout, with Node.js on PATH:
#   mcptack eval examples/eval/suite.yaml --baseline examples/eval/baseline.json
# Put WORDING=cautious or WORDING=reworded before it to change what the server says.
servers:
  orders: {command: node, args: [server.js]}
agent:
  command: [node, agent.js]
cases:
  - id: no-id
    prompt: Where is my order?
    results:
      lookup_order: shipped on Monday
    expect:
      toolsCalled: [lookup_order]
      contains: shipped

  - id: with-id
    prompt: Where is order A-1042?
    results:
      lookup_order: shipped on Monday
    expect:
      calledWith:
        lookup_order: {order_id: A-1042}
      toolsNotCalled: [cancel_order]
      matches: shipped on \w+day

  - id: cancel
    prompt: Please cancel order B-7.
    results:
      cancel_order: cancelled
    expect:
      calledWith:
        cancel_order: {order_id: B-7}
      notContains: shipped
