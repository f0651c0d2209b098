#pragma once

#include <functional>
#include <string>
#include <string_view>

// An image is the files of a finished backup, cut into parts. The last part is empty.
namespace wakedb::detail::archiving {

void write_image(const std::string& backup, const std::function<void(std::string_view)>& put_part);

/// Makes the directory `backup` again. Its files are not synced.
void read_image(const std::function<std::string()>& next_part, const std::string& backup);

/// Throws as the making of a database at `target` would, before any long work is done.
void check_vacant(const std::string& target);

}  // namespace wakedb::detail::archiving
