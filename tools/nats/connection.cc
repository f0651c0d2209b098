#include "nats/connection.h"

#include <fmt/format.h>
#include <nats/nats.h>
#include <openssl/crypto.h>
#include <wakedb/error.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "nats/interrupter.h"

namespace wakedb::nats {
namespace {

constexpr std::int64_t request_milliseconds = 3'000;
constexpr std::int64_t farewell_milliseconds = 500;
constexpr std::int64_t write_milliseconds = 10'000;
constexpr std::int64_t ping_milliseconds = 15'000;
constexpr std::chrono::nanoseconds consumer_idle_limit = std::chrono::seconds(30);

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};
template <typename Object, auto Destroy>
using Owned = std::unique_ptr<Object, Destroyer<Destroy>>;

std::string_view view_of(const char* text) { return text != nullptr ? text : ""; }

/// What libnats said of this thread's last failure, without the place in its source.
std::string reason_for(natsStatus status) {
  if (status == NATS_NO_RESPONDERS) return "nothing answers: JetStream is off, or has no leader";
  natsStatus last = NATS_OK;
  std::string_view text = view_of(nats_GetLastError(&last));
  if (last != status || text.empty()) return natsStatus_GetText(status);
  if (const std::size_t end = text.find("): "); text.starts_with('(') && end != text.npos) {
    text.remove_prefix(end + 3);
  }
  return std::string(text);
}

void check(natsStatus status, std::string_view action, bool likely_mistake = false) {
  if (status == NATS_OK) return;
  throw Outage(fmt::format("cannot {}: {}", action, reason_for(status)), likely_mistake);
}

void check_setting(natsStatus status, std::string_view setting) {
  if (status == NATS_OK) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("cannot use {}: {}", setting, reason_for(status)));
}

void set_identity(natsOptions* options, const Address& address) {
  if (!address.credentials_file.empty()) {
    check_setting(
        natsOptions_SetUserCredentialsFromFiles(options, address.credentials_file.c_str(), nullptr),
        address.credentials_file);
  }
  if (!address.token.empty()) {
    check_setting(natsOptions_SetToken(options, address.token.c_str()), "the token");
  }
  if (!address.user.empty()) {
    check_setting(natsOptions_SetUserInfo(options, address.user.c_str(), address.password.c_str()),
                  "the user's name");
  }
}

void set_tls(natsOptions* options, const Address& address) {
  const auto is_tls = [](const std::string& url) { return url.starts_with("tls://"); };
  if (std::ranges::any_of(address.urls, is_tls) || !address.ca_file.empty() ||
      !address.certificate_file.empty()) {
    check_setting(natsOptions_SetSecure(options, true), "TLS");
  }
  if (!address.ca_file.empty()) {
    check_setting(natsOptions_LoadCATrustedCertificates(options, address.ca_file.c_str()),
                  address.ca_file);
  }
  if (!address.certificate_file.empty()) {
    check_setting(natsOptions_LoadCertificatesChain(options, address.certificate_file.c_str(),
                                                    address.key_file.c_str()),
                  address.certificate_file);
  }
}

natsConnection* connect(const Address& address, const std::stop_token& stop) {
  // Given none, libnats would choose an address of its own.
  if (address.urls.empty()) throw Error(ErrorCode::invalid_argument, "no NATS server was named");
  natsOptions* options = nullptr;
  check(natsOptions_Create(&options), "start the NATS client");
  const Owned<natsOptions, natsOptions_Destroy> owned(options);
  std::vector<const char*> urls;
  urls.reserve(address.urls.size());
  for (const std::string& url : address.urls) urls.push_back(url.c_str());
  check_setting(natsOptions_SetServers(options, urls.data(), static_cast<int>(urls.size())),
                "the servers' addresses");
  natsOptions_SetName(options, "wakedb");
  natsOptions_SetAllowReconnect(options, false);
  natsOptions_SetIgnoreDiscoveredServers(options, true);
  natsOptions_SetWriteDeadline(options, write_milliseconds);
  natsOptions_SetPingInterval(options, ping_milliseconds);
  // Its own handler prints. report_silence() passes such errors on.
  natsOptions_SetErrorHandler(
      options, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
  check_setting(natsOptions_SetCustomInboxPrefix(options, address.inbox_prefix.c_str()),
                "the prefix of the inboxes");
  set_identity(options, address);
  set_tls(options, address);

  natsConnection* connection = nullptr;
  // libnats makes the TLS handshake on a blocking socket, with no deadline.
  const Interrupter interrupter(std::chrono::milliseconds(request_milliseconds), stop);
  const natsStatus status = natsConnection_Connect(&connection, options);
  if (status != NATS_OK && interrupter.has_interrupted()) {
    throw Outage(fmt::format("cannot connect to NATS in time: {}", reason_for(status)));
  }
  const bool unreachable = status == NATS_NO_SERVER || status == NATS_TIMEOUT ||
                           status == NATS_IO_ERROR || status == NATS_SYS_ERROR ||
                           status == NATS_CONNECTION_CLOSED;
  check(status, "connect to NATS", !unreachable);
  return connection;
}

StreamInfo take_info(jsStreamInfo* given, natsConnection* connection) {
  const Owned<jsStreamInfo, jsStreamInfo_Destroy> info(given);
  // Any member answers for a group with no leader, however far behind it is.
  if (info->Config->Replicas > 1 &&
      (info->Cluster == nullptr || view_of(info->Cluster->Leader).empty())) {
    throw Outage("the stream has no leader");
  }
  const jsStreamConfig& config = *info->Config;
  std::int64_t bytes = natsConnection_GetMaxPayload(connection);
  if (config.MaxMsgSize > 0) bytes = std::min<std::int64_t>(bytes, config.MaxMsgSize);
  return {.first = info->State.Msgs > 0 ? info->State.FirstSeq : info->State.LastSeq + 1,
          .last = info->State.LastSeq,
          .message_bytes = static_cast<std::size_t>(bytes),
          .subjects = {config.Subjects, config.Subjects + config.SubjectsLen},
          .replicas = static_cast<std::uint64_t>(std::max<std::int64_t>(config.Replicas, 1))};
}

std::optional<Message> take_stored(natsStatus status, jsErrCode code, natsMsg* message) {
  if (code == JSNoMessageFoundErr) return std::nullopt;
  check(status, "read from the stream");
  return Message(message);
}

}  // namespace

Message::Message(natsMsg* owned) : message_(owned, natsMsg_Destroy) {}

std::string_view Message::subject() const { return view_of(natsMsg_GetSubject(message_.get())); }
std::string_view Message::reply() const { return view_of(natsMsg_GetReply(message_.get())); }
Sequence Message::sequence() const { return natsMsg_GetSequence(message_.get()); }

std::string_view Message::data() const {
  return {natsMsg_GetData(message_.get()),
          static_cast<std::size_t>(natsMsg_GetDataLength(message_.get()))};
}

std::string_view Message::header(const char* name) const {
  const char* value = nullptr;
  return natsMsgHeader_Get(message_.get(), name, &value) == NATS_OK ? view_of(value) : "";
}

struct Connection::Handles {
  // Before version 3.6.1, libnats may go on delivering to a subscription that it has freed. Closing
  // waits for the thread that delivers, so it comes first.
  ~Handles() { natsConnection_Close(connection.get()); }

  Owned<natsConnection, natsConnection_Destroy> connection;
  Owned<jsCtx, jsCtx_Destroy> jetstream;
  Owned<natsSubscription, natsSubscription_Destroy> answers;
  std::string inbox;
};

Connection::Connection(const Address& address, const std::stop_token& stop)
    : address_(address), handles_(std::make_unique<Handles>()) {
  handles_->connection.reset(connect(address, stop));

  jsOptions options;
  jsOptions_Init(&options);
  options.Wait = request_milliseconds;
  jsCtx* jetstream = nullptr;
  check(natsConnection_JetStream(&jetstream, handles_->connection.get(), &options),
        "use JetStream");
  handles_->jetstream.reset(jetstream);

  natsInbox* inbox = nullptr;
  check(natsInbox_Create(&inbox), "make an inbox");
  handles_->inbox = Owned<natsInbox, natsInbox_Destroy>(inbox).get();
  if (!address.inbox_prefix.empty())
    handles_->inbox.replace(0, handles_->inbox.find('.'), address.inbox_prefix);
  natsSubscription* answers = nullptr;
  check(natsConnection_SubscribeSync(&answers, handles_->connection.get(),
                                     (handles_->inbox + ".*").c_str()),
        "subscribe");
  handles_->answers.reset(answers);
  // Its users ask for a bounded amount at a time.
  natsSubscription_SetPendingLimits(answers, -1, -1);
}

Connection::~Connection() = default;

void Connection::check_connected() const {
  if (natsConnection_IsClosed(handles_->connection.get())) {
    throw Outage("the connection to NATS was lost");
  }
}

std::optional<StreamInfo> Connection::stream_info() const {
  jsStreamInfo* info = nullptr;
  jsErrCode code{};
  const natsStatus status =
      js_GetStreamInfo(&info, handles_->jetstream.get(), address_.stream.c_str(), nullptr, &code);
  if (code == JSStreamNotFoundErr) return std::nullopt;
  if (status == NATS_TIMEOUT) report_silence();
  check(status, "look up the stream", code == JSNotEnabledForAccountErr);
  return take_info(info, handles_->connection.get());
}

StreamInfo Connection::existing_stream() const {
  if (auto stream = stream_info()) return *stream;
  throw Outage(fmt::format("there is no stream {}", address_.stream));
}

std::string Connection::stream_info_json() const {
  const std::string subject = "$JS.API.STREAM.INFO." + address_.stream;
  natsMsg* answer = nullptr;
  check(natsConnection_RequestString(&answer, handles_->connection.get(), subject.c_str(), "",
                                     request_milliseconds),
        "look up the stream");
  return std::string(Message(answer).data());
}

StreamInfo Connection::create_stream(std::uint64_t replicas) const {
  const std::string everything = address_.prefix + ".>";
  const char* subjects = everything.c_str();
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.Name = address_.stream.c_str();
  config.Subjects = &subjects;
  config.SubjectsLen = 1;
  config.Storage = js_FileStorage;
  config.Replicas = static_cast<std::int64_t>(replicas);
  jsStreamInfo* info = nullptr;
  jsErrCode code{};
  const natsStatus status = js_AddStream(&info, handles_->jetstream.get(), &config, nullptr, &code);
  check(status, "create the stream",
        code == JSStreamSubjectOverlapErr || code == JSStreamReplicasNotSupportedErr ||
            code == JSStreamInvalidConfig || code == JSMaximumStreamsLimitErr);
  return take_info(info, handles_->connection.get());
}

std::optional<Message> Connection::message_at(Sequence sequence) const {
  natsMsg* message = nullptr;
  jsErrCode code{};
  const natsStatus status = js_GetMsg(&message, handles_->jetstream.get(), address_.stream.c_str(),
                                      sequence, nullptr, &code);
  return take_stored(status, code, message);
}

std::optional<Message> Connection::last_message_on(const std::string& subject) const {
  natsMsg* message = nullptr;
  jsErrCode code{};
  const natsStatus status = js_GetLastMsg(&message, handles_->jetstream.get(),
                                          address_.stream.c_str(), subject.c_str(), nullptr, &code);
  return take_stored(status, code, message);
}

PullConsumer Connection::create_consumer(const std::string& subject, Sequence start) const {
  jsConsumerConfig config;
  jsConsumerConfig_Init(&config);
  config.FilterSubject = subject.c_str();
  config.DeliverPolicy = js_DeliverByStartSequence;
  config.OptStartSeq = start;
  config.AckPolicy = js_AckNone;
  config.InactiveThreshold = consumer_idle_limit.count();
  config.Replicas = 1;
  config.MemoryStorage = true;
  jsConsumerInfo* info = nullptr;
  jsErrCode code{};
  const natsStatus status = js_AddConsumer(&info, handles_->jetstream.get(),
                                           address_.stream.c_str(), &config, nullptr, &code);
  check(status, "read " + subject, code == JSConsumerFilterNotSubsetErr);
  const Owned<jsConsumerInfo, jsConsumerInfo_Destroy> owned(info);
  // The server fills in its own limit.
  const std::int64_t largest_batch = std::max<std::int64_t>(info->Config->MaxRequestBatch, 0);
  return {info->Name, static_cast<std::uint64_t>(largest_batch)};
}

void Connection::remove_consumer(const std::string& name) const noexcept {
  jsOptions options;
  jsOptions_Init(&options);
  options.Wait = farewell_milliseconds;
  js_DeleteConsumer(handles_->jetstream.get(), address_.stream.c_str(), name.c_str(), &options,
                    nullptr);
}

void Connection::send(const std::string& subject, const std::vector<Header>& headers,
                      std::string_view data, std::uint64_t tag) const {
  const std::string reply = fmt::format("{}.{}", handles_->inbox, tag);
  natsMsg* message = nullptr;
  check(natsMsg_Create(&message, subject.c_str(), reply.c_str(), data.data(),
                       static_cast<int>(data.size())),
        "make a message");
  const Owned<natsMsg, natsMsg_Destroy> owned(message);
  for (const Header& header : headers) {
    check(natsMsgHeader_Set(message, header.name, header.value.c_str()), "make a message");
  }
  check(natsConnection_PublishMsg(handles_->connection.get(), message), "send to NATS");
}

std::optional<Message> Connection::receive(std::chrono::milliseconds timeout) const {
  natsMsg* message = nullptr;
  const natsStatus status =
      natsSubscription_NextMsg(&message, handles_->answers.get(), timeout.count());
  if (status == NATS_OK) return Message(message);
  check_connected();
  if (status != NATS_TIMEOUT) check(status, "reach the stream");
  return std::nullopt;
}

void Connection::report_silence() const {
  const char* text = nullptr;
  const natsStatus status = natsConnection_GetLastError(handles_->connection.get(), &text);
  if (status == NATS_OK) throw Outage("the stream does not answer");
  throw Outage(fmt::format("the stream does not answer: {}", view_of(text)),
               status == NATS_NOT_PERMITTED);
}

// At exit, libnats 3.4 frees a list that is OpenSSL's own. Unless OpenSSL has let go of it by then,
// which depends on which of them was used first, it is freed twice. The handler that is registered
// last runs first. OpenSSL may not stop any sooner, since a database needs it until it is closed.
LibraryScope::~LibraryScope() {
  if (nats_CloseAndWait(request_milliseconds) == NATS_OK)
    std::ignore = std::atexit(OPENSSL_cleanup);
}

}  // namespace wakedb::nats
