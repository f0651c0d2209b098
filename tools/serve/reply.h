#pragma once

#include <microhttpd.h>

#include "serve/connections.h"
#include "serve/http.h"

namespace wakedb::serve {

/// Hands `response` to the library, which sends it at the client's pace. `connections` is told of
/// each piece, and so can see a stall. False if the connection has to be closed instead.
bool queue_reply(MHD_Connection* client, Response response, Connections& connections,
                 Connections::Connection& connection);

}  // namespace wakedb::serve
