#include "harness/power.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "harness/files.h"
#include "harness/group.h"
#include "harness/language.h"
#include "harness/options.h"
#include "harness/report.h"
#include "harness/timing.h"

enum { MOST_SENSORS = 64, NAME_BYTES = 64 };

// Cray's counters step ten times a second and RAPL's a thousand times; hwmon's are in between.
// These windows keep one step under about a tenth of the reading.
#define CRAY_WINDOW_SECONDS 1.0
#define CRAY_POWER_WINDOW_SECONDS 0.3
#define RAPL_WINDOW_SECONDS 0.05
#define HWMON_WINDOW_SECONDS 0.5
#define SAMPLE_SECONDS 0.05

typedef struct {
    char *path;
    bool is_energy; // a running total, and not the power of the moment
    double scale;   // to joules or watts
    double wrap;    // where the total starts again from 0; 0 if unknown
    double last;
} Sensor;

static Sensor sensors[MOST_SENSORS];
static int sensor_count;
static double window, joules, started, sampled;
static bool searched, metering, spoiled;

static void add_sensor(const char *path, bool is_energy, double scale, double wrap) {
    if (sensor_count < MOST_SENSORS && read_number(-1, "%s", path) >= 0)
        sensors[sensor_count++] = (Sensor){strdup(path), is_energy, scale, wrap, 0};
}

static void for_each_match(const char *pattern, void (*take)(const char *path)) {
    char rooted[PATH_MAX];
    snprintf(rooted, sizeof rooted, "%s/%s", option_text("root", ""), pattern);
    glob_t found;
    if (glob(rooted, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            take(found.gl_pathv[i]);
    globfree(&found);
}

static int folder_length(const char *path) {
    return (int)(strrchr(path, '/') - path);
}

static void take_cray_energy(const char *path) {
    add_sensor(path, true, 1, 0);
}

// Preferred, since a reading that is a step late costs a total a tenth of a second's energy.
static void take_cray_power(const char *path) {
    add_sensor(path, false, 1, 0);
}

// The zones core and uncore lie inside package, and psys around it; only dram adds to it.
static void take_rapl(const char *path) {
    char name[NAME_BYTES];
    int folder = folder_length(path);
    if (read_line(name, sizeof name, "%.*s/name", folder, path) &&
        (strncmp(name, "package", 7) == 0 || strcmp(name, "dram") == 0))
        add_sensor(path, true, 1e-6, read_number(0, "%.*s/max_energy_range_uj", folder, path));
}

// NVIDIA's firmware has several meters for a socket: its total, rails inside it, the module around.
static bool overlaps_another(const char *path) {
    char about[NAME_BYTES];
    return read_line(about, sizeof about, "%.*s/power1_oem_info", folder_length(path), path) &&
           strcasestr(about, "socket") && !strcasestr(about, "grace") &&
           strncmp(about, "Total Power", 11) != 0;
}

// Elsewhere, ACPI's meter is that of the whole node.
static void take_node_meter(const char *path) {
    char name[NAME_BYTES];
    if (read_line(name, sizeof name, "%.*s/name", folder_length(path), path) &&
        strcmp(name, "power_meter") == 0 && !overlaps_another(path))
        add_sensor(path, false, 1e-6, 0);
}

// Other drivers also list single cores, rails and GPUs, so go by the label.
static void take_socket_sensor(const char *path) {
    char label[NAME_BYTES];
    int stem = (int)(strrchr(path, '_') - path);
    if (read_line(label, sizeof label, "%.*s_label", stem, path) &&
        (strcasestr(label, "socket") || strcasestr(label, "package")))
        add_sensor(path, path[folder_length(path) + 1] == 'e', 1e-6, 0);
}

static void find_sensors(void) {
    static const struct {
        const char *name, *pattern;
        void (*take)(const char *path);
        double window;
    } sources[] = {
        {"pm_counters", "sys/cray/pm_counters/power", take_cray_power, CRAY_POWER_WINDOW_SECONDS},
        {"pm_counters", "sys/cray/pm_counters/energy", take_cray_energy, CRAY_WINDOW_SECONDS},
        {"rapl", "sys/class/powercap/intel-rapl:*/energy_uj", take_rapl, RAPL_WINDOW_SECONDS},
        {"hwmon", "sys/class/hwmon/*/energy*_input", take_socket_sensor, HWMON_WINDOW_SECONDS},
        {"hwmon", "sys/class/hwmon/*/power1_average", take_node_meter, HWMON_WINDOW_SECONDS},
        {"hwmon", "sys/class/hwmon/*/device/power1_average", take_node_meter, HWMON_WINDOW_SECONDS},
        {"hwmon", "sys/class/hwmon/*/power*_input", take_socket_sensor, HWMON_WINDOW_SECONDS},
    };
    searched = true;
    for (int i = 0; i < COUNT(sources) && !sensor_count; i++) {
        for_each_match(sources[i].pattern, sources[i].take);
        if (sensor_count) {
            window = sources[i].window;
            context("power_source", "%s", sources[i].name);
        }
    }
}

static void read_sensors(void) {
    double time = now();
    for (Sensor *sensor = sensors; sensor < sensors + sensor_count; sensor++) {
        double reading = read_number(-1, "%s", sensor->path);
        double gained = reading - sensor->last;
        if (!sensor->is_energy)
            gained = (reading + sensor->last) / 2 * (time - sampled);
        else if (gained < 0)
            gained += sensor->wrap;
        spoiled |= reading < 0 || gained < 0;
        joules += gained * sensor->scale;
        sensor->last = reading;
    }
    sampled = time;
}

double power_start(void) {
    if (!searched)
        find_sensors();
    metering = sensor_count && group_reads_power();
    if (metering) {
        read_sensors();
        started = sampled;
    }
    joules = 0;
    spoiled = false;
    return group_max(sensor_count == 0) > 0 ? 0 : group_max(window);
}

void power_sample(void) {
    if (metering && now() - sampled >= SAMPLE_SECONDS)
        read_sensors();
}

double power_stop(void) {
    double watts = 0;
    bool unknown = sensor_count == 0;
    if (metering) {
        read_sensors();
        watts = joules / (sampled - started);
        unknown = spoiled || watts <= 0 || sampled - started < window;
    }
    metering = false;
    return group_max(unknown) > 0 ? 0 : group_sum(watts);
}
